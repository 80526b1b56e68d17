"""Runs the plain script, which knows only the CPU, with its windows and networks on another device.

python benchmarks/plain_on_device.py cuda ../shared/baselines/plain_torch.py ARGUMENTS
"""

import runpy
import sys

if __name__ == "__main__":
    device, *sys.argv = sys.argv[1:]
    main = runpy.run_path(sys.argv[0])["main"]
    script = main.__globals__
    windows, network = script["windows"], script["Network"]
    script["windows"] = lambda *arguments: [part.to(device) for part in windows(*arguments)]
    script["Network"] = lambda *arguments: network(*arguments).to(device)
    main()
