import pytest

from fewlabel.errors import FewlabelError
from fewlabel.schema.roles import find_roles, may_mean_no_label, typed_labels


def roles_of(table):
    return find_roles(table, "label")


@pytest.mark.parametrize("cells", [["none", "google"], ["none", "none"], ["person", "web"], ["None", "certified"]])
def test_a_users_own_source_column_is_a_feature(read, cells):
    table = read("text,traffic_source\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert roles_of(table).features == ["text", "traffic_source"]


def test_the_column_that_it_describes_is_a_feature_too(read):
    assert roles_of(read("traffic,traffic_source\n5,none\n7,mail\n")).hidden == {}


def test_an_export_under_another_label_name_stays_hidden(read):
    table = read("text,topic,topic_source,topic_confidence\na,x,person,1\nb,y,guess,0.5\nc,y,checked by me,1\n")
    assert roles_of(table).features == ["text"]
    assert roles_of(read("text,topic,topic_source\na,x,person\nb,,none\n")).features == ["text"]


def test_a_users_own_label_source_is_not_overwritten(read):
    with pytest.raises(FewlabelError, match="'label_source'"):
        roles_of(read("text,label,label_source\na,x,vendor\nb,,none\n"))


def test_error_values_are_no_labels_unless_declared(read):
    cells = ["#N/A", "#REF!", " #DIV/0! ", "#NAME?", "#NV", "#ЗНАЧ!", "Err:502", "#metoo", "#1", "#WIN!", "N/A"]
    table = read("id,label\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    assert list(typed_labels(table, roles_of(table), None).values()) == cells[7:]
    assert typed_labels(table, roles_of(table), None, ["#N/A"])[0] == "#N/A"


def test_marks_for_no_label_are_told_from_classes():
    assert all(map(may_mean_no_label, ["NA", " n/a", "-1", "?", "None", "<NA>", "Unlabeled"]))
    assert not any(map(may_mean_no_label, ["unknown", "0", "no", "#metoo", "spam"]))
