"""Runs spirv-val on each module that an object embeds, and prints its capabilities."""

import re
import subprocess
import sys
from pathlib import Path

from spirv_modules import modules_in


def main() -> None:
    for module in modules_in(Path(sys.argv[1]).read_bytes()):
        subprocess.run(["spirv-val", "--target-env", "vulkan1.1", "-"], input=module, check=True)
        text = subprocess.check_output(["spirv-dis", "-"], input=module).decode()
        print(*re.findall(r"OpCapability (\w+)", text))


if __name__ == "__main__":
    main()
