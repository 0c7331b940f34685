"""W3C logs and logfmt, and the names of what cannot be read."""

import io
import pickle
import tarfile

import pytest

from streamtar import InputError
from streamtar.reading import UnsupportedTypeError, files
from tests.reading.oracle import both_ways, causes, events, outcomes, read, refused_both_ways


@pytest.mark.parametrize("separator", " \t")
def test_a_w3c_log_may_change_its_fields(separator, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 45)
    rows = ["/a|1|-", "/b|2|bot", "cut", "#Date: 2024-01-01", "#Fields: y sc-status", "3|503"]
    text = "\r\n".join(["#Version: 1.0", "#Fields: uri y cs(Agent)", *rows]).replace("|", separator)
    readings = both_ways(text)
    assert events(*readings) == [{"uri": "/a"}, {"uri": "/b", "cs(Agent)": "bot"}, {"sc-status": 503}]
    assert (outcomes(*readings), sum(causes(*readings).values())) == ([1, 2, 3], 1)


def test_logfmt():
    readings = both_ways('starting up\nweb[1]: y=1 msg="a \\"b\\", y=9" url=/x?q=1\n\nlevel=warn empty= y=2.5\n')
    assert events(*readings) == [{"msg": 'a "b", y=9', "url": "/x?q=1"}, {"level": "warn"}]
    assert (outcomes(*readings), causes(*readings)) == ([1, 2.5], {"the line has no key=value pair": 1})


def test_a_table_with_pairs_in_its_cells_is_a_table():
    assert outcomes(*both_ways("msg,y\nx=1 y=2,5\nx=1 y=3,6\n")) == [5, 6]


def tar():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))
    return out.getvalue()


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "PNG image"),
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"\.xls"),
        (b"\n<!DOCTYPE html><p>Sign in", "HTML page"),
        (pickle.dumps([{"y": 1}]), "pickle"),
        (tar(), "tar archive"),
        (b'10.0.0.1 - - [14/Mar/2024:17:05:00 +0100] "GET / HTTP/1.1" 200 5\n', "access log"),
        (b"Mar  4 17:05:00 web1 sshd[12]: Accepted\n", "syslog"),
        (b"\x0a\x00\x12\x00\x91\x00" * 20, "binary"),
    ],
    ids=range(9),
)
def test_anything_else_is_refused_by_its_name(data, name):
    refused_both_ways(data, name, UnsupportedTypeError)


@pytest.mark.parametrize("preface", ["// exported", "```json"])
def test_an_array_after_a_comment_is_refused_as_json_and_not_as_csv(preface):
    with pytest.raises(InputError, match="row 1: the row is not valid JSON"):
        read(preface.encode() + b'\n[{"y": 1, "a": "b"}, {"y": 2, "a": "c"}]')
