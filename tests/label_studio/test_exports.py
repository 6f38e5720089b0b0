"""What needs no server. The tests against a real one are in tests_label_studio/."""

import json
import socket

import pytest

from fewlabel.errors import FewlabelError
from fewlabel.job.job import Job
from fewlabel.label_studio import answers_in_export, run, take_export
from fewlabel.label_studio.tasks import Tasks

DEEP = "[" * 100_000 + "]" * 100_000


@pytest.fixture
def job(tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n1.5,a\n2.5,b\n2.5,c\n4,d\n4,d\n")
    return Job.open(tmp_path / "data.csv")


def annotation(*labels, minute=0, skipped=False, person=1):
    result = [{"from_name": "label", "type": "choices", "value": {"choices": labels}}] if labels else []
    return {
        "completed_by": person,
        "result": result,
        "was_cancelled": skipped,
        "updated_at": f"2025-01-01T10:0{minute}:00Z",
    }


def take(job, tasks, annotations):
    export = job.path.with_name("export.json")
    pairs = enumerate(zip(tasks, annotations, strict=True), start=1)
    export.write_text(json.dumps([{"id": number, **task, "annotations": given} for number, (task, given) in pairs]))
    words = answers_in_export(job, export)
    return {row: reply.labels[0] for row, reply in words if not reply.skipped}, [
        row for row, one in words if one.skipped
    ]


def test_the_latest_answer_counts_and_a_prediction_never_does(job):
    tasks = Tasks(job).of([0, 1, 2, 3, 4, 0])
    tasks[4]["predictions"] = [annotation("machine")]
    annotations = [
        [annotation("new", minute=2)],
        [annotation("NA"), annotation(skipped=True, minute=5)],
        [annotation("ticked, then skipped", skipped=True)],
        [annotation()],
        [],
        [annotation("old", minute=1)],
    ]
    assert take(job, tasks, annotations) == ({0: "new", 1: "NA"}, [2])


def copied(origin):
    return {"result": [annotation("p")["result"][0] | {"origin": origin}]}


@pytest.mark.parametrize(
    ("in_task", "in_annotation"),
    [
        ({"predictions": [7]}, {}),
        ({"predictions": [{"created_at": "2025-01-01T09:00:00Z"}]}, {}),
        ({"predictions": [{"created_at": "2025-01-01T09:00:00Z"}]}, {"updated_at": None}),
        ({}, {"parent_prediction": 7}),
        ({}, {"prediction": {"id": 7}}),
        ({}, copied("prediction")),
        ({}, copied("prediction-changed")),
    ],
)
def test_answers_that_may_follow_a_prediction_are_refused_only_where_there_are_audits(job, in_task, in_annotation):
    blind, shown = Tasks(job).of([0, 1])
    export = [blind, shown | in_task], [[annotation("q")], [annotation("p") | in_annotation]]
    with pytest.raises(FewlabelError, match=r"task 2 may have shown a model's predictions.*Delete"):
        take(job, *export)
    job.labeler.configure(max_error=None)
    assert take(job, *export) == ({0: "q", 1: "p"}, [])


@pytest.mark.parametrize("goal", [{"find": "p"}, {"goal": "measure"}])
def test_goals_that_need_no_error_level_still_need_blind_answers(job, goal):
    job.labeler.configure(max_error=None, **goal)
    [task] = Tasks(job).of([0])
    with pytest.raises(FewlabelError, match="may have shown a model's predictions"):
        take(job, [task | {"predictions": [7]}], [[annotation("p")]])


def test_predictions_that_swayed_no_new_answer_cost_none(job):
    later, skipped, known, manual = Tasks(job).of([0, 1, 2, 3])
    later["predictions"] = [{"created_at": "2025-01-01T11:00:00Z"}]
    skipped["predictions"] = known["predictions"] = [7]
    job.labeler.tell(2, 3)  # A job that is shared with Python may have numbers as classes.
    by_hand = annotation("p") | copied("manual") | {"prediction": {}, "parent_prediction": None}
    annotations = [[annotation("p")], [annotation(skipped=True)], [annotation("3")], [by_hand]]
    assert take(job, [later, skipped, known, manual], annotations) == ({0: "p", 2: "3", 3: "p"}, [1])


def test_tasks_imported_with_the_guesses_under_audit_are_refused(tmp_path):
    (tmp_path / "data.csv").write_text("x,llm\n1.5,p\n2.5,q\n")
    job = Job.open(tmp_path / "data.csv", predictions="llm")
    with pytest.raises(FewlabelError, match="may have shown the column 'llm'"):
        take(job, [{"data": {"x": 1.5, "llm": "p"}}], [[annotation("p")]])
    assert take(job, [{"data": {"x": 1.5}}], [[annotation("p")]]) == ({0: "p"}, [])


def test_tasks_that_a_user_imported_are_found_by_their_cells(job):
    cells = [{"x": 2.5, "y": "c"}, {"x": 4, "y": "d"}, {"x": "4.0", "y": "d"}]
    assert take(job, [{"data": data} for data in cells], [[annotation(label)] for label in "pqr"])[0] == {
        2: "p",
        3: "q",
        4: "r",
    }
    assert take(job, [{"data": {"row": 4, "x": 4, "y": "d"}}], [[annotation("p")]])[0] == {4: "p"}


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"data": {}, "meta": {"fewlabel": {"row": 1, "key": "0123"}}}, "Task 1 .* matches no row"),
        ({"data": {}, "meta": {"fewlabel": {"row": 99, "key": "0123"}}}, "matches no row"),
        ({"data": {"x": 9, "y": "a"}}, "matches no row"),
        ({"data": {"text": "hello"}}, "no column of data.csv"),
        ({"data": {"x": 2.5}}, "too few columns"),
    ],
)
def test_an_answer_never_lands_on_another_row(job, task, message):
    with pytest.raises(FewlabelError, match=message):
        take(job, [task], [[annotation("p")]])


def test_two_classes_for_a_row_are_refused(job):
    with pytest.raises(FewlabelError, match="row 2 both 'p' and 'q'"):
        take(job, Tasks(job).of([2]), [[annotation("p", "q")]])


@pytest.mark.parametrize(
    "content", ['[{"id": 1, "label": "p"}]', '[{"id": 1, "annot', '{"a": 1}', "5", DEEP], ids=range(5)
)
def test_other_json_is_refused(job, tmp_path, content):
    (tmp_path / "export.json").write_text(content)
    with pytest.raises(FewlabelError, match="not as JSON-MIN"):
        answers_in_export(job, tmp_path / "export.json")


def test_a_mistake_in_the_set_up_gets_one_line(job, monkeypatch):
    pytest.importorskip("label_studio_sdk")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        for token, url, message in [
            ("", f"http://{address}", "Set LABEL_STUDIO_API_KEY"),
            ("sec\nret", f"http://{address}", "Set LABEL_STUDIO_API_KEY"),
            ("secret", address, "address like"),
            ("secret", f"http://me:secret@{address}", "address like"),
            ("secret", f"http://{address}/?token=secret", "Cannot reach"),
        ]:
            monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
            with pytest.raises(FewlabelError, match=message) as refusal:
                run(job, url)
            assert "secret" not in str(refusal.value)


def test_a_persons_update_corrects_and_another_persons_answer_collides(job):
    def read(*annotations):
        take(job, Tasks(job).of([0]), [list(annotations)])
        return take_export(job, job.path.with_name("export.json")).receipt

    assert read(annotation("p")).new == {0: "p"}
    assert read(annotation("q", minute=2)).corrected == {0: "q"}
    assert read(annotation("p")).known == 1  # The older export again.
    both = annotation("q", minute=2), annotation("r", minute=3, person=2)
    assert [(one.label, one.other_label) for one in read(*both).collisions] == [("q", "r")]
    assert read(*both).known == 2
    assert job.labeler.answers == {0: "q"}


def test_cells_that_label_studios_import_has_emptied_still_find_their_rows(tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n1.5,NA\n2.5,None\n2.5,c\n4,NA\n4,None\n")
    job, answer = Job.open(tmp_path / "data.csv"), [annotation("a")]
    assert take(job, [{"data": {"x": 2.5, "y": ""}}, {"data": {"x": 1.5, "y": ""}}], [answer] * 2)[0].keys() == {0, 1}
    assert take(job, [{"data": {"x": 4, "y": "None"}}], [answer])[0].keys() == {4}
    with pytest.raises(FewlabelError, match="to tell which row"):
        take(job, [{"data": {"x": 4, "y": ""}}], [answer])


def test_tasks_imported_from_nested_json_find_their_rows(tmp_path):
    records = [{"user": {"age": age}, "tags": ["new"]} for age in (31, 45, 27)]
    (tmp_path / "data.json").write_text(json.dumps(records))
    assert take(Job.open(tmp_path / "data.json"), [{"data": records[2]}], [[annotation("a")]])[0] == {2: "a"}


@pytest.mark.parametrize("sent", [True, False], ids=["sent by fewlabel", "imported"])
def test_tasks_from_before_a_change_to_the_data_answer_their_own_rows(tmp_path, sent):
    lines = ["id,x", *(f"k{row},{row}.5" for row in range(8))]
    (path := tmp_path / "keyed.csv").write_text("\n".join(lines))
    job = Job.open(path)
    job.labeler.hold([0, 1, 2], "label studio:", None, 60)
    tasks = Tasks(job).of([0, 1, 2]) if sent else [{"data": job.record(row)} for row in range(3)]
    take(job, tasks, [[annotation(label)] for label in "abc"])
    path.write_text("\n".join([lines[0], *lines[3:], "k1,9"]))
    take_export(job := Job.open(path), tmp_path / "export.json")
    assert (job.labeler.answers, job.labeler.status().to_check) == ({1: "b", 2: "c"}, [1])
    path.write_text("\n".join(lines))
    assert Job.open(path).labeler.answers[0] == "a"
