"""Watch a water molecule bind to a crown ether and leave in a live OpenMM run, and stop when it has left twice.

Writes live_binding.h5, a PDB file of each bound pose and live_binding.png to the working folder.
"""

import aimtraj
from aimtraj.demo import crown_and_water

simulation = crown_and_water(seed=2)  # any openmm.app.Simulation will do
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
        100,
        groups={"host": "resname CRW", "guest": "resname HOH"},
        on_event=on_event,
        detector=aimtraj.EventDetector(min_duration=1.0, max_gap=1.0),  # ps
    )
)
try:
    simulation.step(1_000_000)
except aimtraj.StopSimulation:
    print(f"Stopped at step {simulation.currentStep}")

results = aimtraj.load("live_binding.h5")
events = aimtraj.binding_events(results, ("host", "guest"), min_duration=1.0, max_gap=1.0)
print(events[["start", "end", "duration", "mean_delocalization", "min_distance"]].round(2))
aimtraj.plot.contact(results, ("host", "guest"), events=events).figure.savefig("live_binding.png")
