from dataclasses import replace

import numpy as np
import pytest
from findings.synthetic import CONTACT, pattern, waters

import aimtraj
from aimtraj import AimtrajError, binding_events, contact_map, explain
from aimtraj.explanation.pca import importance


def test_shares_add_up_to_the_contact_and_follow_the_order_of_its_names(tmp_path):
    aimtraj.save(waters(pattern("#.?#.")), tmp_path / "run.h5")
    table = explain(tmp_path / "run.h5", CONTACT)
    assert table[["first", "second", "first_atom"]].values.tolist() == [[11, 13, "HOH1 HW1"], [10, 13, "HOH1 OW"]]
    assert table.share.tolist() == pytest.approx([0.7, 0.3])
    assert table.delocalization.sum() == pytest.approx(0.05)
    assert explain(tmp_path / "run.h5", CONTACT[::-1])[["first", "second"]].values.tolist() == [[13, 11], [13, 10]]


def test_a_steady_pair_has_the_share_and_a_changing_one_the_importance():
    results = waters(pattern("######"))
    results.tables["terms"]["delocalization"][1::2] = [0.01, 0.03] * 3
    assert explain(results)["first"].tolist() == [11, 10]
    ranked = explain(results, rank="pca")
    assert ranked[["first", "importance", "leading"]].values.tolist() == [[10, pytest.approx(1), True], [11, 0, False]]


def test_one_event_or_a_stretch_of_time():
    results = waters(np.column_stack([pattern("##..--"), pattern("....##")]))
    event = binding_events(results).iloc[1]
    assert explain(results, event=event).second.tolist() == [16, 16]
    assert explain(results, ("host", "guest0"), event=event).delocalization.sum() == pytest.approx(0.02)
    assert explain(results, 0, start=1, end=2).delocalization.sum() == pytest.approx(0.05)
    assert explain(results, 0, start=2, end=3).empty
    with pytest.raises(AimtrajError, match="from 0 to 5 ps"):
        explain(results, 0, start=9)
    with pytest.raises(AimtrajError, match="one row"):
        explain(results, 0, event=binding_events(results))


def test_pairs_add_up_by_element_and_by_residue():
    results = waters(pattern("##"))
    assert explain(results, by="element")[["first", "second"]].values.tolist() == [["H", "O"], ["O", "O"]]
    assert explain(results, by="residue")[["first", "second", "share"]].values.tolist() == [["HOH1", "HOH2", 1]]


def test_residues_with_one_number_stay_apart():
    results = waters(pattern("##"))
    results.header.atoms.resids[:] = 1
    assert explain(results, by="residue")[["first", "second"]].values.tolist() == [["HOH1", "HOH1#2"]]


def test_a_result_without_terms_is_refused():
    results = waters(pattern("#"))
    del results.tables["terms"]
    with pytest.raises(AimtrajError, match="did not keep"):
        explain(results)


@pytest.mark.parametrize("sparse", [False, True])
def test_maps_of_groups_and_of_residues(sparse):
    results = waters(np.column_stack([pattern("##?"), pattern("#..")]), sparse=sparse)
    assert contact_map(results).loc["host"].to_dict() == pytest.approx({"guest0": 0.1, "guest1": 0.05})
    assert contact_map(results, ("guest1", "host")).loc["HOH3", "HOH1"] == pytest.approx(0.05)
    results.header = replace(results.header, contacts=[("host", "guest0"), ("guest0", "guest1")])
    square = contact_map(results).to_numpy()
    np.testing.assert_allclose(square, [[np.nan, 0.1, np.nan], [0.1, np.nan, 0.05], [np.nan, 0.05, np.nan]])


def test_the_papers_ranking_from_the_papers_pair_terms(reference):
    terms = np.loadtxt(reference / "schnet4aim/trajectories/13P-CO2_trj_group_di.txt", skiprows=1)[:, 2:]
    assert importance(terms)[[7, 6]].round(2).tolist() == [0.52, 0.37]
