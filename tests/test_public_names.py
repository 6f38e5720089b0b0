import inspect

import pytest

import fewlabel
from fewlabel.files.table import Table


@pytest.mark.parametrize("public", [Table, *(getattr(fewlabel, name) for name in fewlabel.__all__)])
def test_editors_can_read_the_signature_of_every_public_call(public):
    members = inspect.getmembers(public, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
    calls = [call for name, call in members if name == "__init__" or not name.startswith("_")]
    for call in calls if inspect.isclass(public) else [public]:
        assert isinstance(inspect.signature(call), inspect.Signature)
