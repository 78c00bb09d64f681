#include "check/prove/solver/Encoding.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace ox::prove {

namespace {
class BitEncoding : public Encoding {
public:
  BitEncoding(z3::context &Context, Term Condition, unsigned MostAdders)
      : Encoding(z3::solver(Context, "QF_FD"), Condition, MostAdders == 0), MostAdders(MostAdders) {}

private:
  bool isSigned(Term T) { return rangeOf(T).Low < 0; }
  unsigned widthOf(Term T) { return std::max(rangeOf(T).magnitudeBits() + isSigned(T), 1U); }

  /// Compares what is added with what is taken away, so that neither needs a subtraction.
  z3::expr compare(Op Kind, Term Difference) override {
    Polynomial Added(Difference);
    erase_if(Added.Parts, [](const Polynomial::Part &Each) { return Each.Factor < 0; });
    Added.Constant = std::max(Added.Constant, Integer(0));
    const Term Left = Added.build(), Right = Left - Difference;
    const bool Signed = isSigned(Left) || isSigned(Right);
    const unsigned Width = std::max((rangeOf(Left) | rangeOf(Right)).magnitudeBits() + Signed, 1U);
    const z3::expr A = bits(Left, Width), B = bits(Right, Width);
    return Kind == Op::IsZero ? A == B : Signed ? z3::sle(A, B) : z3::ule(A, B);
  }

  Integer valueIn(const z3::model &Model, Term T) override {
    const std::string Text = Model.eval(bits(T, widthOf(T)), /*model_completion=*/true).get_decimal_string(0);
    return fromBits(APInt(Text.size() * 4 + widthOf(T), Text, 10).trunc(widthOf(T)), isSigned(T));
  }

  z3::expr literal(const Integer &N, unsigned Width) {
    return Context.bv_val(toString(toBits(N, Width), 10, /*Signed=*/false).c_str(), Width);
  }

  /// The low bits of the term.
  z3::expr bits(Term T, unsigned Width) {
    if (T.isConstant())
      return literal(T->Constant, Width);
    if (const unsigned Own = widthOf(T); Width > Own)
      return isSigned(T) ? z3::sext(bits(T, Own), Width - Own) : z3::zext(bits(T, Own), Width - Own);
    if (const auto Found = Vectors.find({T->Id, Width}); Found != Vectors.end())
      return Found->second;
    return Vectors.emplace(std::pair(T->Id, Width), translate(T, Width)).first->second;
  }

  z3::expr translate(Term T, unsigned Width) {
    switch (T->Kind) {
    case Op::Sum:
      return sum(T, Width);
    case Op::Product:
      return product(T, Width);
    case Op::Symbol:
      return open(T, Width);
    case Op::Quotient:
    case Op::Remainder:
      return division(T, Width);
    case Op::Power:
      return shiftLeft(literal(Integer(1), Width), T);
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor: {
      const z3::expr A = bits(T->Operands[0], Width), B = bits(T->Operands[1], Width);
      return T->Kind == Op::BitAnd ? A & B : T->Kind == Op::BitOr ? A | B : A ^ B;
    }
    case Op::Choice: {
      const z3::expr Which = condition(T->Operands[0]), First = bits(T->Operands[1], Width);
      return z3::ite(Which, First, bits(T->Operands[2], Width));
    }
    default:
      return z3::ite(condition(T), literal(Integer(1), Width), literal(Integer(0), Width));
    }
  }

  z3::expr sum(Term T, unsigned Width) {
    z3::expr Result = literal(T->Constant, Width);
    for (const auto [Monomial, Factor] : zip(T->Operands, T->Factors)) {
      const z3::expr Operand = bits(Monomial, Width), Part = Operand * literal(abs(Factor), Width);
      Result = Factor < 0 ? Result - Part : Result + Part;
    }
    return Result;
  }

  static Term exponentOf(Term Power) {
    const Term Exponent = Power->Operands[0];
    return minimum(maximum(Exponent, Power.constant(0)), Power.constant(Power->Constant));
  }

  z3::expr shiftLeft(const z3::expr &Value, Term Power) {
    const Term Exponent = exponentOf(Power);
    const unsigned Width = Value.get_sort().bv_size(), Wide = std::max(Width, widthOf(Exponent));
    const z3::expr Amount = bits(Exponent, Wide);
    return z3::shl(z3::zext(Value, Wide - Width), Amount).extract(Width - 1, 0);
  }

  z3::expr product(Term T, unsigned Width) {
    unsigned Total = 0, Widest = 0;
    for (const Term Factor : T->Operands)
      if (Factor->Kind != Op::Power) {
        Total += widthOf(Factor);
        Widest = std::max(Widest, widthOf(Factor));
      }
    if (Total - Widest > MostAdders)
      return open(T, Width);
    z3::expr Result = literal(Integer(1), Width);
    for (const Term Factor : T->Operands)
      if (Factor->Kind != Op::Power)
        Result = Result * bits(Factor, Width);
    for (const Term Factor : T->Operands)
      if (Factor->Kind == Op::Power)
        Result = shiftLeft(Result, Factor);
    return Result;
  }

  z3::expr division(Term T, unsigned Width) {
    const Term A = T->Operands[0], B = T->Operands[1];
    const Polynomial Divisor(B);
    // A constant power of two, a variable one, or their product.
    const bool Varies =
        Divisor.Parts.size() == 1 && Divisor.Constant == 0 && Divisor.Parts[0].Monomial->Kind == Op::Power;
    const std::optional<unsigned> Fixed = exactLog2(Varies ? Divisor.Parts[0].Factor : Divisor.Constant);
    if (!Fixed || (!Varies && !B.isConstant()))
      return open(T, Width);
    if (T->Kind == Op::Remainder) {
      const z3::expr Value = bits(A, Width);
      return Varies ? Value & (bits(B, Width) - 1) : Value & literal(B->Constant - 1, Width);
    }
    if (!Varies)
      return bits(A, Width + *Fixed).extract(Width + *Fixed - 1, *Fixed);
    const Term Exponent = exponentOf(Divisor.Parts[0].Monomial) + *Fixed;
    const unsigned Wide = std::max({Width, widthOf(A), widthOf(Exponent)});
    const z3::expr Value = bits(A, Wide), Amount = bits(Exponent, Wide);
    return (isSigned(A) ? z3::ashr(Value, Amount) : z3::lshr(Value, Amount)).extract(Width - 1, 0);
  }

  z3::expr open(Term T, unsigned Width) {
    const unsigned Own = widthOf(T);
    if (Width < Own)
      return bits(T, Own).extract(Width - 1, 0);
    leaveOpen(T);
    z3::expr Result = variable(T, Context.bv_sort(Own));
    const z3::expr Low = literal(rangeOf(T).Low, Own), High = literal(rangeOf(T).High, Own);
    Solver.add(isSigned(T) ? z3::sle(Low, Result) : z3::ule(Low, Result));
    Solver.add(isSigned(T) ? z3::sle(Result, High) : z3::ule(Result, High));
    return Result;
  }

  unsigned MostAdders;
  std::map<std::pair<unsigned, unsigned>, z3::expr> Vectors;
};
} // namespace

std::unique_ptr<Encoding> encodeAsBits(z3::context &Context, Term Condition, unsigned MostAdders) {
  return std::make_unique<BitEncoding>(Context, Condition, MostAdders);
}

} // namespace ox::prove
