"""The samples that each release left in `releases/`, and how they are stored.

A release's folder is written once, by `make_samples.py`, and never changes. The tests that read it
use only public names, so that they outlive any change behind those.
"""

import functools
import hashlib
import io
import json
import lzma
import re
import zipfile
from pathlib import Path

import pytest
import safetensors.numpy

import env500

FOLDER = Path(__file__).with_name("releases")
RELEASES = sorted(path for path in FOLDER.iterdir() if path.name[0].isdigit())
RETIRED = Path(__file__).with_name("retired")  # weights that samples borrow, once not shipped
# By release: the name that an agent lives on under, once a newer one has taken its own.
RETIRED_AS = {
    "0.1.0": {"neural": "neural-1"},
    "0.2.0": {"neural": "neural-2", "natural": RETIRED / "natural-0.2.0.safetensors"},
}

# Noted once, but no longer promised: a figure that was withdrawn, and how files are now written.
WITHDRAWN = {"left_on_table", "text", "format_version"}

# They export a network or compile a kernel each time, which takes seconds.
_SLOW = {"stopped/own_network", "encoding_own", "encoding_kernel", "guide:0", "training:0"}
_SLOW |= {"encodings:1"}
_LOAN = re.compile(rb"<borrowed ([0-9a-f]{64})>")
_SMALLEST_LOAN = 1024


def notes(release, topic):
    return json.loads((release / f"{topic}.json").read_text("utf-8"))


def marks(name):
    return [pytest.mark.soak] if name in _SLOW else []


def cases(topic):
    """Test arguments: a release, a name, and what that release noted under the name."""
    return [
        pytest.param(release, name, noted, id=f"{release.name}-{name}", marks=marks(name))
        for release in RELEASES
        if (release / f"{topic}.json").exists()
        for name, noted in notes(release, topic).items()
    ]


def released_agent(release, name):
    """The agent that this release called `name`."""
    try:
        return env500.agents.load(RETIRED_AS.get(release.name, {}).get(name, name))
    except ValueError:  # it has not been retired yet
        return env500.agents.load(name)


def lost(old, new, path=""):
    """Where `new` lacks or alters a part of `old`. A later release may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old[key], new.get(key, "missing")) for key in old if key not in WITHDRAWN]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(place, *pair) for place, pair in enumerate(zip(old, new, strict=True))]
    elif new == (pytest.approx(old, rel=1e-5, abs=1e-9) if isinstance(old, float) else old):
        return []
    else:
        return [f"{path} was {old!r:.80} and is {new!r:.80}"]
    return [where for key, was, now in pairs for where in lost(was, now, f"{path}/{key}")]


def store(release, name, content):
    """Compress a sample, leaving out the weights of which the repository has a copy."""
    digest = _sha256(content)
    for key, weights in _lendable(release, name).items():
        content = content.replace(weights, b"<borrowed " + key + b">")
    path = release / f"{name}.xz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(digest + content))


def sample(release, name):
    """A stored sample, byte for byte as the release wrote it."""
    if (release / name).exists():
        return (release / name).read_bytes()
    stored = lzma.decompress((release / f"{name}.xz").read_bytes())
    if not re.match(rb"[0-9a-f]{64}", stored):  # compressed by xz itself
        return stored
    digest, content = stored[:64], stored[64:]
    if loans := set(_LOAN.findall(content)):
        lendable = _lendable(release, name)
        assert loans <= lendable.keys(), f"{name} needs weights that the package no longer ships"
        content = _LOAN.sub(lambda loan: lendable[loan[1]], content)
    assert _sha256(content) == digest
    return content


def unpack(release, name, folder):
    """Copy a stored file, or a folder of them, into `folder`."""
    path = folder / Path(name).name
    if (release / name).is_dir():
        path.mkdir()
        for inner in (release / name).iterdir():
            unpack(release, f"{name}/{inner.name.removesuffix('.xz')}", path)
    else:
        path.write_bytes(sample(release, name))
    return path


def _lendable(release, name):
    return _shipped_weights() | ({} if name == "model.zip" else _model_weights(release))


@functools.cache
def _shipped_weights():
    """Found by their content, so the package may move or rename its files."""
    files = [*Path(env500.__file__).parent.rglob("*.safetensors"), *RETIRED.glob("*.safetensors")]
    arrays = [array for path in files for array in safetensors.numpy.load_file(path).values()]
    return _by_digest(array.astype(kind).tobytes() for array in arrays for kind in ("<f2", "<f4"))


@functools.cache
def _model_weights(release):
    model = zipfile.ZipFile(io.BytesIO(sample(release, "model.zip")))
    policy = zipfile.ZipFile(io.BytesIO(model.read("policy.pth")))
    return _by_digest(policy.read(name) for name in policy.namelist() if "/data/" in name)


def _by_digest(pieces):
    return {_sha256(piece): piece for piece in pieces if len(piece) >= _SMALLEST_LOAN}


def _sha256(content):
    return hashlib.sha256(content).hexdigest().encode()
