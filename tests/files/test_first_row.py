import openpyxl
import pytest

from fewlabel.files.options import AmbiguousFileError
from fewlabel.files.reading import ReadOptions, read_table

MORE = "Where is my new card\nThe app keeps crashing\nI was charged twice\nNo reply yet\n"
LABELED = "Where is my card,card\nApp keeps crashing,app\nCard is lost,card\nIt will not start,app\n"


@pytest.mark.parametrize(
    "content",
    [
        "I would like to close my account\n" + MORE,
        "Well, I would like a refund\n" + MORE,
        "Not very good\n" + MORE,
        "Thanks!\n" + MORE,
        "我的订单没有按时到达\n感谢你们快速发货\n如何申请退款\n",
        "I would like to close my account,closing\n" + LABELED,
        "Hi,card\n" + LABELED,
        "I would like to close my account,\n" + LABELED,
        "cats/1.png,cat\ncats/2.png,lion\ncats/3.png,tiger\n",
        "2024-01-05,late\n2024-01-06,lost\n2024-02-01,fine\n",
        "0,Where is my new card\n1,The app keeps crashing\n2,No reply yet\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_names(read, content):
    with pytest.raises(AmbiguousFileError, match="--header-row 0") as refusal:
        read(content)
    lines = content.count("\n")
    assert [len(read(content, **choice)) for choice in refusal.value.choices] == [lines - 1, lines]


def test_a_workbook_of_sentences_keeps_its_first_row(tmp_path):
    book = openpyxl.Workbook()
    for line in MORE.splitlines():
        book.active.append([line])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(AmbiguousFileError):
        read_table(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", ReadOptions(header_row=0)).text("column_1") == MORE.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        "Kommentar\n" + MORE,
        "Full review text\n" + MORE,
        "Texto del mensaje,Clase\n" + LABELED,
        "What went wrong for you?,Which of our products is it about?\n" + LABELED,
        "Zeit,What went wrong for you?\n2024-01-05 10:00,It came late\n2024-01-06 11:30,It was lost\n",
        "Alter,What went wrong for you?\n31,It came late\n45,It was lost\n",
        "Nachricht,dringend\nHallo du,dringend\nGuten Tag,\nNa gut,dringend\n",
        "Q1,Q2\n3,4\n5,1\n",
        "2023,2024\n3,4\n5,1\n",
    ],
)
def test_wordy_names_are_still_names(read, content):
    assert read(content).columns == content.partition("\n")[0].split(",")
