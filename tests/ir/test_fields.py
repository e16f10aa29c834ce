import pytest

from anyshape.dialects import parse


def test_an_attribute_field_is_stored_and_no_other_can_be_assigned():
    (function,) = parse("func.func private @old() { return }").functions
    function.sym_name, function.sym_visibility = "new", None
    assert sorted(function.clone().attributes) == ["function_type", "sym_name"]
    assert function.clone().sym_name == "new"
    with pytest.raises(AttributeError, match="cannot be assigned"):
        function.body.terminator.values = ()
