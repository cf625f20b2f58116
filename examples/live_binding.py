"""Watch a water molecule bind to a crown ether and leave in a live OpenMM run, and stop when it has left twice.

Writes live_binding.h5, a PDB file of each bound pose and live_binding.png to the working folder.
"""

import aimtraj
from aimtraj.demo import crown_and_water

simulation = crown_and_water(seed=1)  # any openmm.app.Simulation will do
criteria = {"on": 0.25, "off": 0.01, "min_duration": 2.0}  # δ of the ring's pocket, not of a brush with its rim; ps
departures = []


def on_event(event):
    print(event)
    if event.bound:
        event.save(f"bound_{event.step}.pdb")
    else:
        departures.append(event)
    if len(departures) == 2:
        raise aimtraj.StopSimulation


simulation.reporters.append(
    aimtraj.QTAIMReporter(
        "live_binding.h5",
        200,
        groups={"host": "resname CRW", "guest": "resname HOH"},
        on_event=on_event,
        detector=aimtraj.EventDetector(**criteria),
    )
)
try:
    simulation.step(1_000_000)
except aimtraj.StopSimulation:
    print(f"Stopped at step {simulation.currentStep}")

results = aimtraj.load("live_binding.h5")
events = aimtraj.binding_events(results, ("host", "guest"), **criteria)
print(events[["start", "end", "duration", "mean_delocalization", "min_distance"]].round(2))
aimtraj.plot.contact(results, ("host", "guest"), events=events).figure.savefig("live_binding.png")
