"""Prints what the recorder adds to a call. Its arguments are the mode and the number of calls."""

import json
import os
import sys
import time

from agentgate_recorder import Recorder

recorder = Recorder(mode=sys.argv[1])


@recorder.wrap
def refund(order, amount, reason):
    return {"order": order, "paid": amount}


times = []
for first in range(0, int(sys.argv[2]), 10):
    with recorder.session("bench", prompt="Refund these orders."):
        for order in range(first, first + 10):
            start = time.perf_counter()
            refund(order, 40, "The parcel arrived a week late, and was damaged.")
            times.append((time.perf_counter() - start) * 1000)
recorder.close()
gate_cpu = os.times().children_user + os.times().children_system
print(json.dumps({"times": times, "cpu": time.process_time() * 1000, "gateCpu": gate_cpu * 1000}))
