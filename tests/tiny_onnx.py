"""Writes small ONNX models, with as much of protobuf as that takes."""

import struct

FLOAT, INT32, INT64, STRING, DOUBLE = 1, 6, 7, 8, 11


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """From pairs of a field's number and its value: an integer, a string or a message."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def node(operator, inputs, output, **integers):
    attributes = [(5, message((1, name), (3, value), (20, 2))) for name, value in integers.items()]
    return message(*((1, name) for name in inputs), (2, output), (4, operator), *attributes)


def tensor(name, kind, shape, *content):
    return message(*((1, extent) for extent in shape), (2, kind), (8, name), *content)


def value(name, kind, shape):
    extents = [(1, message((1 if isinstance(each, int) else 2, each))) for each in shape]
    return message((1, name), (2, message((1, message((1, kind), (2, message(*extents)))))))


def summing_model(table, last="Identity", kind=INT64, shape=("n", "length"), output="y", file=None):
    """Adds up the row of the table for each id, and applies the operator `last`.

    With `file`, the table is to be read from there."""
    extents = (len(table), len(table[0]))
    numbers = [number for row in table for number in row]
    content = [(9, struct.pack(f"<{len(numbers)}f", *numbers))]
    if file:
        content = [(13, message((1, "location"), (2, file))), (14, 1)]
    graph = message(
        (1, node("Cast", ["ids"], "rows", to=INT64)),
        (1, node("Gather", ["table", "rows"], "terms")),
        (1, node("ReduceSum", ["terms", "axis"], "sums", keepdims=0)),
        (1, node(last, ["sums"], output)),
        (2, "sum"),
        (5, tensor("table", FLOAT, extents, *content)),
        (5, tensor("axis", INT64, [1], (7, 1))),
        (11, value("ids", kind, shape)),
        (12, value(output, FLOAT, ["n", extents[1]])),
    )
    return message((1, 8), (7, graph), (8, message((2, 13))))


def linear_model(weights, last="Identity", kind=FLOAT, batch="n", classes=None):
    """Multiplies a row of features by the weights, and applies the operator `last`.

    With `classes`, the outputs are a label and then maps, as converters of scikit-learn's models
    write them."""
    extents = (len(weights), len(weights[0]))
    numbers = [number for row in weights for number in row]
    fields = [
        (1, node("Cast", ["x"], "floats", to=FLOAT)),
        (1, node("MatMul", ["floats", "w"], "sums")),
        (1, node(last, ["sums"], "y")),
        (2, "linear"),
        (5, tensor("w", FLOAT, extents, (9, struct.pack(f"<{len(numbers)}f", *numbers)))),
        (11, value("x", kind, [batch, extents[0]])),
    ]
    if classes is None:
        fields.append((12, value("y", FLOAT, [batch, extents[1]])))
    else:
        are_texts = isinstance(classes[0], str)
        name, field, attribute_kind = ("strings", 9, 8) if are_texts else ("int64s", 8, 7)
        keys = message(
            (1, f"classlabels_{name}"), *((field, key) for key in classes), (20, attribute_kind)
        )
        one_map = message(
            (1, STRING if are_texts else INT64), (2, message((1, message((1, FLOAT)))))
        )
        fields += [
            (1, node("ArgMax", ["y"], "label", axis=1, keepdims=0)),
            (1, node("ZipMap", ["y"], "maps") + message((5, keys), (7, "ai.onnx.ml"))),
            (12, value("label", INT64, [batch])),
            (12, message((1, "maps"), (2, message((4, message((1, message((5, one_map))))))))),
        ]
    operator_sets = (8, message((2, 13))), (8, message((1, "ai.onnx.ml"), (2, 1)))
    return message((1, 8), (7, message(*fields)), *operator_sets)
