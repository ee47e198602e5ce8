import subprocess
import sys
from collections import Counter

import classad2
import pytest

from htcondor_exporter.formats.table import Query, Special, Sum, Table
from htcondor_exporter.formats.tabulate import matching, references, tabulate
from htcondor_exporter.model.readings import total


def ads(*texts):
    return [classad2.ClassAd(f"[{text}]") for text in texts]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("3", 3),
        ("0.25", 0.25),
        ('"é"', "é"),
        ("Other * 2", 10),
        ("true", Special.TRUE),
        ("undefined", None),
        ("Missing + 1", None),
        ("error", Special.UNUSABLE),
        ('real("INF")', Special.UNUSABLE),
        ("{1}", Special.UNUSABLE),
        ("[a = 1]", Special.UNUSABLE),
        ("absTime(99999999999999)", Special.UNUSABLE),
        (r'"caf\351"', Special.UNUSABLE),
    ],
)
def test_a_value_becomes_a_cell_and_leaves_its_neighbour_alone(value, cell):
    table = tabulate(ads(f"Value = {value}; Other = 5"), Query("Any", ("Value", "Other")))
    assert table.counts == {(cell, 5): 1}


@pytest.mark.parametrize("padding", [0, 100], ids=["projected", "whole"])
def test_only_ads_with_equal_values_count_together(padding):
    rest = "".join(f"; Pad{number} = 0" for number in range(padding))
    texts = ["A = 1", "A = 1", "A = true", 'A = "1"', "A = B; B = 1", "A = B; B = 2", "A = 1.00000000000001"]
    table = tabulate(iter(ads(*(text + rest for text in texts))), Query("Any", ("A",)))
    assert table.counts == {(1,): 3, (Special.TRUE,): 1, ("1",): 1, (2,): 1, (1.00000000000001,): 1}


def test_no_ad_is_lost_where_all_differ():
    many = ads(*(f"A = {number % 2}; Unique = {number}" for number in range(12_000)))
    assert tabulate(many, Query("Any", ("A",))).counts == {(0,): 6000, (1,): 6000}


def test_groups_count_by_their_weight():
    groups = ads("A = 1; JobCount = 40", "A = 1; JobCount = 40", "A = 2 - 1; JobCount = 2")
    assert tabulate(groups, Query("Job", ("A",)), weight="JobCount").counts == {(1,): 82}


def test_a_name_is_read_in_any_spelling_and_text_that_looks_like_more_stays_text():
    texts = ["cpus = 1", "Cpus = 1", 'Cpus = "/Expr(1)/"', r'Cpus = "\\/Expr(1)\\/"', 'Cpus = ": true"']
    table = tabulate(ads(*texts), Query("Any", ("Cpus",)))
    assert table.counts == {(1,): 2, ("/Expr(1)/",): 1, (r"\/Expr(1)\/",): 1, (": true",): 1}


def test_an_expression_is_evaluated_anew_for_each_value_that_it_reads():
    table = tabulate(ads("A = 1", "A = 1.0", "A = 3", "A = 1", ""), Query("Any", ("A / 2",)))
    assert table.counts == {(0,): 2, (0.5,): 1, (1,): 1, (None,): 1}


def test_only_possible_values_are_summed_and_tables_add_up():
    query = Query("Any", ("Cpus",), summed=(("Cpus", 100),))
    table = tabulate(ads(*(f"Cpus = {value}" for value in (1, "1 + 1", 7, 0, -1, 101, "true"))), query)
    assert table.counts == {(Sum(10, 3),): 3, (0,): 1, (-1,): 1, (101,): 1, (Special.TRUE,): 1}
    twice = Table(table.columns, Counter(table.counts) + Counter(table.counts))
    assert [total(row, "Cpus", 100) for row in twice] == [20, 0, None, None, None]
    assert twice.bad_values == {"Cpus": 6}


def test_a_literal_is_no_attribute():
    assert references("true") == []
    assert tabulate(ads("A = 1"), Query("Any", ("true",))).counts == {(Special.TRUE,): 1}


def test_references():
    assert sorted(references("MY.Cpus * Weight + time()")) == ["Cpus", "Weight"]
    with pytest.raises(ValueError, match="not a ClassAd expression"):
        references("Cpus +")


def test_a_constraint_that_is_undefined_or_an_error_matches_nothing():
    found = matching(ads("A = 2", "A = 0", "B = 2", 'A = "two"'), "A > 1")
    assert [ad["A"] for ad in found] == [2]


def test_htcondors_own_functions_work_in_a_fresh_process():
    program = """if True:
        import classad2
        from htcondor_exporter.formats.tabulate import matching
        print(len(list(matching([classad2.ClassAd({"A": "x, y"})], "stringListSize(A) == 2"))))
    """
    environment = {"CONDOR_CONFIG": "ONLY_ENV"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"
