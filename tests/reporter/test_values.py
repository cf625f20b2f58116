"""The reporter gives what post-processing gives, for each kind of System."""

import MDAnalysis
import numpy as np
import openmm
import pytest
from openmm import app, unit
from reporter.simulations import OCTAHEDRON, PAIR, dimer, liquid, positions_of, simulate, waters

import aimtraj
from aimtraj import AimtrajError, QTAIMReporter
from aimtraj.inputs import build_system
from aimtraj.reporter.particles import Particles

pytestmark = pytest.mark.filterwarnings("error::aimtraj.AimtrajWarning")

FIELDS = ("charges", "localization", "group_charges", "group_delocalization", "com_distance", "pair_delocalization")


def assert_agrees_with_dcd(simulation, topology_file, folder, interval, **options):
    simulation.reporters += [
        QTAIMReporter(folder / "run.h5", interval, **options),
        app.DCDReporter(str(folder / "run.dcd"), interval),
    ]
    simulation.step(4 * interval)
    live = aimtraj.load(folder / "run.h5")
    universe = MDAnalysis.Universe(topology_file, folder / "run.dcd")
    later = aimtraj.QTAIMAnalysis(universe.select_atoms(options.pop("select")), **options).run().results
    assert live["step"].tolist() == [interval * k for k in (1, 2, 3, 4)]
    assert live.frames.tolist() == later.frames.tolist()
    assert live.atom_indices.tolist() == later.atom_indices.tolist()
    for field in (*FIELDS, "times"):
        np.testing.assert_allclose(live[field], later[field], atol=1e-3, err_msg=field, equal_nan=False)
    return live


@pytest.mark.parametrize(
    ("box", "model"),
    [(None, "tip3p.xml"), (10.0 * np.eye(3), "tip4pew.xml"), (OCTAHEDRON, "tip3p.xml"), (None, "tip5p.xml")],
    ids=["vacuum", "cube with sites", "octahedron", "lone pairs"],
)
def test_it_agrees_with_the_dcd(tmp_path, box, model):
    topology, system, positions = waters(model=model) if box is None else liquid(box, model)
    if box is not None:
        system.addForce(barostat := openmm.MonteCarloBarostat(1, 200, 1))
        barostat.setRandomNumberSeed(1)
    app.PDBFile.writeFile(topology, positions, str(tmp_path / "start.pdb"))
    simulation = simulate(topology, system, positions)
    live = assert_agrees_with_dcd(
        simulation, tmp_path / "start.pdb", tmp_path, 5, select="all", groups=PAIR, pairs=[(0, 1)]
    )
    assert live.header.atoms.numbers.tolist() == [8, 1, 1] * topology.getNumResidues()
    np.testing.assert_allclose(live.charges.sum(axis=1), 0, atol=1e-3)
    volumes = np.linalg.det(live.tables["boxes"])
    assert not volumes.any() if box is None else np.ptp(volumes) > 1


def test_a_solvated_charged_host_agrees_with_the_dcd(tmp_path, reference):
    prmtop = reference / "host-guest" / "cb7-9.prmtop"
    amber, start = app.AmberPrmtopFile(str(prmtop)), app.AmberInpcrdFile(str(prmtop.with_suffix(".rst7")))
    system = amber.createSystem(app.CutoffPeriodic, 0.6, app.HBonds)
    simulation = simulate(amber.topology, system, start.positions)
    simulation.context.setPeriodicBoxVectors(*start.boxVectors)
    groups = {"host": "resname CB7", "guest": "resname MOL"}
    live = assert_agrees_with_dcd(simulation, prmtop, tmp_path, 1, select="resname CB7 MOL", groups=groups)
    charges = system_of(amber.topology, system).topology_charges
    assert [charges[atoms].sum() for atoms in live.header.groups.values()] == pytest.approx([0, 1], abs=0.01)
    assert live.header.total_charge == 0


def test_molecules_far_apart_in_a_vacuum_are_not_wrapped_together(tmp_path):
    simulate(*waters([[0, 0, 0], [22.9, 0, 0]]), QTAIMReporter(tmp_path / "run.h5", 1, groups=PAIR)).step(1)
    results = aimtraj.load(tmp_path / "run.h5")
    assert results.group_delocalization.item() == 0
    assert results.com_distance.item() == pytest.approx(22.9, abs=0.01)


def test_the_shared_positions_are_left_alone(tmp_path):
    seen = []

    class Later(app.DCDReporter):
        def describeNextReport(self, simulation):
            return {"steps": 1, "periodic": False, "include": ["positions"]}

        def report(self, simulation, state):
            seen.append(state.getPositions(asNumpy=True).value_in_unit(unit.angstrom))
            state.getPositions(asNumpy=True)._value[:] = 0

    simulation = dimer(QTAIMReporter(tmp_path / "run.h5", 1), Later(str(tmp_path / "unused.dcd"), 1))
    simulation.step(3)
    np.testing.assert_allclose(seen[-1], positions_of(simulation))
    expected = aimtraj.predict(["O", "H", "H"] * 2, seen[-1]).charges
    np.testing.assert_allclose(aimtraj.load(tmp_path / "run.h5").charges[-1], expected, atol=1e-4)


def system_of(topology, system):
    particles = Particles(topology, system)
    return build_system(particles.universe, elements=particles.elements(None))


@pytest.mark.parametrize("model", ["tip4pew.xml", "tip5p.xml", "swm4ndp.xml", "iamoeba.xml"])
def test_sites_and_drude_particles_give_their_charge_to_their_atoms(model):
    topology, system, _ = waters(model=model)
    for atom in topology.atoms():
        atom.name = atom.name if atom.element else "HX"  # the System decides, whatever a site is called
    found = system_of(topology, system)
    assert found.atoms.indices.tolist() == [atom.index for atom in topology.atoms() if atom.element]
    assert found.topology_charges[0] < -0.4
    np.testing.assert_allclose(found.topology_charges.reshape(2, 3).sum(axis=1), 0, atol=1e-4)


def test_a_system_with_more_particles_than_its_topology(tmp_path):
    topology, system, positions = waters()
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    site = system.addParticle(0)
    system.setVirtualSite(site, openmm.TwoParticleAverageSite(3, 4, 0.9, 0.1))
    charge, sigma, epsilon = nonbonded.getParticleParameters(3)
    nonbonded.addParticle(charge, 1, 0)
    nonbonded.setParticleParameters(3, 0, sigma, epsilon)
    for atom in (3, 4, 5):
        nonbonded.addException(site, atom, 0, 1, 0)
    positions.append(positions[3])
    simulate(topology, system, positions, QTAIMReporter(tmp_path / "run.h5", 1)).step(2)
    results = aimtraj.load(tmp_path / "run.h5")
    assert (results.charges.shape, results.header.total_charge) == ((2, 6), 0)
    assert system_of(topology, system).topology_charges[3] == pytest.approx(-0.834)


def test_virtual_hydrogens_are_atoms():
    topology, system, _ = waters()
    system.setParticleMass(1, 0)
    system.setVirtualSite(1, openmm.TwoParticleAverageSite(0, 2, 2, -1))
    assert system_of(topology, system).atoms.numbers.tolist() == [8, 1, 1] * 2


def test_an_element_that_openmm_guessed_wrongly_yields_to_name_and_mass():
    topology, system, _ = waters()
    system.setParticleMass(0, 14.007)  # repartitioned, and still oxygen
    topology.addAtom("CA", app.element.carbon, topology.addResidue("CA", next(topology.chains())))
    system.addParticle(40.08)
    next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce)).addParticle(2, 0.3, 1)
    assert system_of(topology, system).atoms.numbers.tolist() == [8, 1, 1, 8, 1, 1, 20]


def test_alchemically_scaled_charges_are_not_trusted():
    topology, system, _ = waters()
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    nonbonded.addGlobalParameter("lambda", 0.5)
    nonbonded.addParticleParameterOffset("lambda", 0, 0.8, 0, 0)
    assert system_of(topology, system).topology_charges is None


def test_selections_use_the_topologys_residue_numbers_and_chains(tmp_path):
    topology, system, positions = waters([[0, 0, 0], [2.9, 0, 0], [0, 0, 9]])
    for residue, number in zip(topology.residues(), ("41", "7", "-3"), strict=True):
        residue.id = number
    next(topology.chains()).id = "W"
    groups = {"a": "resid 7 and chainID W", "b": "same fragment as (around 2.5 resid 7)"}
    simulate(topology, system, positions, QTAIMReporter(tmp_path / "run.h5", 1, groups=groups)).step(1)
    header = aimtraj.load(tmp_path / "run.h5").header
    assert {name: atoms.tolist() for name, atoms in header.groups.items()} == {"a": [3, 4, 5], "b": [0, 1, 2]}
    assert header.atoms.resids.tolist() == [41] * 3 + [7] * 3


def test_excluded_atoms_leave_the_surroundings(tmp_path):
    simulation = dimer(QTAIMReporter(tmp_path / "run.h5", 2, exclude="resid 1"))
    simulation.step(4)
    results = aimtraj.load(tmp_path / "run.h5")
    alone = aimtraj.predict(["O", "H", "H"], positions_of(simulation)[3:])
    assert results.atom_indices.tolist() == [3, 4, 5]
    np.testing.assert_allclose(results.charges[-1], alone.charges, atol=1e-4)


def test_replica_exchange_is_reported_by_replica_and_state(tmp_path):
    def sampler_with(**options):
        sampler = app.ReplicaExchangeSampler([{"temperature": t} for t in (200, 201, 202)], dimer(), 5)
        sampler.reporters.append(QTAIMReporter(tmp_path / "run.h5", 2, groups=PAIR, **options))
        return sampler

    sampler, seen = sampler_with(), {}
    sampler.reporters.append(
        lambda s: seen.update({s.currentIteration: (s.replicaStateIndex[:], s.replicaConformation[:])})
    )
    sampler.simulate(6)
    results = aimtraj.load(tmp_path / "run.h5")
    assert results["replica"].tolist() == [0, 1, 2] * 3
    assert results["state"].tolist() == [state for iteration in (2, 4, 6) for state in seen[iteration][0]]
    assert results["step"].tolist() == [10] * 3 + [20] * 3 + [30] * 3
    assert not (results.flags & aimtraj.Flag.TIME_REWOUND).any()
    last = seen[6][1][1].getPositions(asNumpy=True).value_in_unit(unit.angstrom)
    np.testing.assert_allclose(results.charges[-2], aimtraj.predict([8, 1, 1] * 2, last).charges, atol=1e-4)

    restarted = sampler_with(append=True)
    restarted.currentIteration, (restarted.replicaStateIndex, restarted.replicaConformation) = 4, seen[4]
    restarted.simulate(4)
    results = aimtraj.load(tmp_path / "run.h5")
    assert results["step"].tolist() == np.repeat([10, 20, 30, 40], 3).tolist()
    assert results.frames.tolist() == np.repeat(range(4), 3).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"guest": "resname MOL"}}, "matches no atoms.*HOH"),
        ({"groups": PAIR, "contacts": [("first", "third")]}, "'third', which is no group"),
        ({"on_event": print}, "two or more groups"),
    ],
)
def test_bad_selections_are_refused_before_the_first_step(tmp_path, options, message):
    simulation = dimer(QTAIMReporter(tmp_path / "run.h5", 100, **options))
    with pytest.raises(AimtrajError, match=message):
        simulation.step(1000)
    assert simulation.currentStep == 0
    assert not list(tmp_path.iterdir())


def test_what_only_the_engine_can_refuse_is_refused_at_the_first_frame(tmp_path):
    (tmp_path / "run.h5").write_text("an earlier result")
    simulation = dimer(QTAIMReporter(tmp_path / "run.h5", 10, elements={"index 0": "Xe"}, charge=0, overwrite=True))
    with pytest.raises(AimtrajError, match="Xe"):
        simulation.step(1000)
    assert simulation.currentStep == 10
    assert (tmp_path / "run.h5").read_text() == "an earlier result"


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("run.h5", 0), {}, "reportInterval"),
        (("run.h5", 2.5), {}, "reportInterval"),
        (("missing/run.h5", 1), {}, "no folder"),
        (("run.h5", 1), {"append": True, "overwrite": True}, "one of them"),
        (("run.h5", 1), {"model": "missing.safetensors"}, "missing.safetensors"),
    ],
)
def test_bad_arguments_are_refused_at_once(tmp_path, monkeypatch, arguments, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AimtrajError, match=message):
        QTAIMReporter(*arguments, **options)
