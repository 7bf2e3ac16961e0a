"""Run another benchmark with kernels compiled as for a processor that lacks BMI2.

python benchmarks/without_bmi2.py benchmarks/speed.py
"""

import os
import subprocess
import sys

from llvmlite import binding

if __name__ == "__main__":
    features = binding.get_host_cpu_features().flatten().replace("+bmi2", "-bmi2")
    environment = os.environ | {"NUMBA_CPU_FEATURES": features}
    sys.exit(subprocess.call([sys.executable, *sys.argv[1:]], env=environment))
