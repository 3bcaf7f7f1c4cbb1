"""Drives `ebmc lsp` with a real client. In these specs, `|` marks the cursor."""

import asyncio
import itertools
import json
import os
import re
import sys

import numpy as np
import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from conftest import ROOT, SPECS, command

pytestmark = pytest.mark.asyncio

MODEL = """# Größe 😀
param größe = 4
data rows = bars_and_stripes(größe)
units v: binary[größe, größe]
units h: hidden binary[8]
connect vh = bipartite(v, h)
"""

VERSIONS = itertools.count(1)
PATIENCE_SECONDS = 120


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[sys.executable, "-m", "ebmc", "lsp"]))
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(capabilities=client_capabilities("visual-studio-code")))
    yield
    await lsp_client.shutdown_session()


def position(text, offset):
    lines = re.split("\r\n|\r|\n", text[:offset])
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def covered(text, span):
    assert span.start.line == span.end.line
    line = text.splitlines()[span.start.line].encode("utf-16-le")
    return line[2 * span.start.character : 2 * span.end.character].decode("utf-16-le")


class Editor:
    """One open file, which is never saved."""

    def __init__(self, client, path):
        self.client, self.uri, self.text = client, path.as_uri(), None
        self.document = types.TextDocumentIdentifier(self.uri)

    def send(self, marked):
        version, text = next(VERSIONS), marked.replace("|", "")
        if self.text is None:
            item = types.TextDocumentItem(self.uri, "ebm", version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            document = types.VersionedTextDocumentIdentifier(version, self.uri)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))
        self.text, self.cursor = text, position(marked, marked.find("|"))
        return version

    async def published(self, version):
        while True:
            waiting = self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
            params = await asyncio.wait_for(waiting, PATIENCE_SECONDS)
            if params.version == version:
                assert params.uri == self.uri
                return list(params.diagnostics)

    async def type(self, marked):
        self.version = self.send(marked)
        return await self.published(self.version)

    async def completions(self, marked):
        await self.type(marked)
        items = await self.client.text_document_completion_async(types.CompletionParams(self.document, self.cursor))
        return {item.label: item for item in sorted(items, key=lambda item: item.sort_text)}

    async def hover(self, marked):
        await self.type(marked)
        hover = await self.client.text_document_hover_async(types.HoverParams(self.document, self.cursor))
        return hover and hover.contents.value

    async def definition(self, marked):
        await self.type(marked)
        found = await self.client.text_document_definition_async(types.DefinitionParams(self.document, self.cursor))
        return found and found.range

    async def formatting(self, text):
        await self.type(text)
        params = types.DocumentFormattingParams(self.document, types.FormattingOptions(8, False))
        return await self.client.text_document_formatting_async(params)


@pytest.fixture
def editor(client, folder):
    (folder / "données [1] 😀").mkdir()
    os.chdir(folder / "données [1] 😀")
    return Editor(client, folder / "données [1] 😀" / "spec.ebm")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_diagnostics_point_at_their_word_after_wide_characters(editor, newline):
    text = (MODEL + 'param 𝑥 = ["😀é", größ]\nsimulate gibbs(sweps = 3)\ndata idle = [1]\n').replace("\n", newline)
    found = await editor.type(text)
    assert [(covered(text, it.range), it.code, it.severity) for it in found] == [
        ("größ", "unknown-name", types.DiagnosticSeverity.Error),
        ("sweps", "argument", types.DiagnosticSeverity.Error),
        ("rows", "unused", types.DiagnosticSeverity.Warning),
        ("idle", "unused", types.DiagnosticSeverity.Warning),
    ]
    assert found[0].message.endswith("help: did you mean `größe`?")
    assert await editor.type("\ufeff" + MODEL + "learn pcd on rows") == []


async def test_diagnostics_are_those_of_check_and_stay_so_from_the_cache(editor):
    for path in sorted((ROOT / "tests/bad").glob("*.ebm")):
        checked = json.loads(command("check", path, "--json").stdout)["diagnostics"]
        opened = Editor(editor.client, path)
        for blank_lines in range(2):
            found = await opened.type("\n" * blank_lines + path.read_text())
            assert len(found) == len(checked), path
            for expected in filter(lambda it: it["code"] != "memory" and it["line"] != 1, checked):
                lines = [it.range.start.line + 1 for it in found if it.message.startswith(expected["message"])]
                assert expected["line"] + blank_lines in lines, (path, expected)


async def test_every_prefix_of_a_spec_is_answered(editor):
    text = (
        MODEL + 'measure é = sum(v[i, j] for i, j in [[0, 1]] if i < j) # "😀\nsimulate a = gibbs(clamp = {v: rows})\n'
    )
    for end in range(len(text) + 1):
        editor.send(text[:end] + "|")
        place = (editor.document, editor.cursor)
        assert await editor.client.text_document_completion_async(types.CompletionParams(*place)) is not None
        await editor.client.text_document_hover_async(types.HoverParams(*place))
        await editor.client.text_document_definition_async(types.DefinitionParams(*place))
    assert await editor.type(text) == []
    far = types.HoverParams(editor.document, types.Position(0, 9))
    assert await editor.client.text_document_hover_async(far) is None
    far.position = types.Position(10**6, 10**6)
    assert await editor.client.text_document_hover_async(far) is None


async def test_completion_fits_the_place(editor):
    async def labels(line):
        return list(await editor.completions(MODEL + line))

    assert (await labels("sim|"))[-3:] == ["learn", "evaluate", "simulate"]
    assert (await labels("simulate |"))[:2] == (await labels("simulate a = g|"))[:2] == ["hopfield", "gibbs"]
    assert "pcd" in await labels("learn p|") and "gibbs" not in await labels("learn p|")
    assert "weight" in await labels("wei|") and "fit" in await labels("learn f|")
    assert "tied" in await labels("weight tied\nenergy = -coupling(vh, weights = |")
    assert "tied" in await labels("weight tied\nenergy = v[0] * |")
    assert await labels("learn pcd(k = 1) |") == ["on"]
    assert (await labels("learn pcd on r|"))[:3] == ["rows", "größe", "load"]
    assert await labels("connect c = |") == ["full", "bipartite", "layered", "lattice", "random", "edges"]
    assert (await labels("simulate gibbs(temperature = |"))[:2] == ["größe", "linear"]
    assert await labels("simulate gibbs(start = {|") == ["v", "h"]
    assert await labels("learn layerwise(rule = |") == ["exact", "cd", "pcd"]
    assert (await labels("units y: |"))[-2:] == ["hidden", "input"] and "input" not in await labels("units y: hidden |")
    assert await labels("connect c = full(|") == ["v", "h"]
    assert await labels("energy = -coupling(|") == ["vh", "connection", "weights", "rows"]
    assert await labels("learn pcd(optimizer = |) on rows") == ["sgd", "adam"]
    assert await labels("simulate gibbs(trace = |") == ["true", "false"]
    assert (await labels("energy = sum(v[|] for i, j in vh for k in range(2))"))[:4] == ["k", "i", "j", "v"]
    assert (await labels("energy = sum(1 for i in range(2) for k in range(|))"))[:2] == ["i", "größe"]
    assert "later" not in await labels("param a = |\nparam later = 1")
    for prose in ["# gi|", 'param a = "😀gi|', "param |", "param a = 1|"]:
        assert await labels(prose) == []

    items = await editor.completions(MODEL + "simulate gibbs(\n  sweeps = 5, # é\n  te|\n  , chains = 2")
    assert "temperature" in items and not {"sweeps", "chains", "rows"} & items.keys()
    assert items["temperature"].insert_text == "temperature = "
    assert (await editor.completions(MODEL + "param a = |"))["rows"].detail == "data: 30 rows of 4 x 4 cells"


async def test_hover_gives_the_reference_entry_or_the_type_and_shape(editor):
    entry = (ROOT / "docs/reference.md").read_text().split("### `bipartite(a, b)`")[1].split("###")[0].strip()
    assert entry in await editor.hover(MODEL.replace("bipartite", "bipar|tite"))
    for line, expected in [
        ('param a = ["😀", grö|ße', "the number 4"),
        ("energy = -bias(v|", "a layer of 16 units: visible binary[4, 4]"),
        ("energy = -coupling(|vh)", "a connection of 128 edges: bipartite(v, h)"),
        ("weight W[2, 3]\nenergy = W|[0, 1] * v[0]", "a weight of 6 numbers, with the shape [2, 3]"),
        ("wei|ght a", "weight NAME[SHAPE]"),
        ("learn pcd on ro|ws", "data: 30 rows of 4 x 4 cells"),
        ("energy = -coupling(vh, ro|ws = v)", "`rows`: "),
        ("learn pcd(optimizer = ad|am", "`sgd` or `adam`"),
        ("learn layerwise(p|cd)", "Persistent contrastive divergence"),
        ("evaluate ener|gy on rows", "The energy of each row"),
        ("ener|gy = 0", "energy = EXPRESSION"),
        ("units y: hid|den spin", "the data does not fill"),
        ("param pi = 3\nparam a = p|i", "the number 3"),
        ("param a = p|i", "The number π"),
        ("measure m = v[h|] for h in range(2)", "loop variable"),
    ]:
        assert expected in await editor.hover(MODEL + line), line
    assert await editor.hover(MODEL + "# ro|ws") is None


async def test_definition_finds_a_statement_or_a_loop(editor):
    text = MODEL + 'param a = ["😀", grö|ße'
    assert await editor.definition(text) == types.Range(types.Position(1, 6), types.Position(1, 11))
    for line, column in [
        ("energy = sum(v[𝑖|] for 𝑖 in range(2)) + sum(v[𝑖] for 𝑖 in range(2))", 23),
        ("energy = dot([i for i in [1]], [i| for i in [1]])", 38),
        ("energy = sum(sum(i for i in range(i|)) for i in range(2))", 42),
    ]:
        assert (await editor.definition(MODEL + line)).start == types.Position(6, column), line
    assert await editor.definition(MODEL + "simulate gib|bs") is None
    found = await editor.definition(MODEL + "simulate warm = gibbs\nsimulate gibbs(start = wa|rm)")
    assert found.start == types.Position(6, 9)


async def test_formatting_keeps_the_line_ends_and_leaves_a_broken_spec(editor):
    [edit] = await editor.formatting("units  x:spin[ 2 ]#é\r\n\r\n\r\nsimulate gibbs #😀")
    assert edit.new_text == "units x: spin[2]  #é\r\n\r\nsimulate gibbs  #😀\r\n"
    assert edit.range == types.Range(types.Position(0, 0), types.Position(3, 18))
    assert not await editor.formatting(MODEL)
    assert await editor.formatting("units  x: spin[") is None


def write_idx(path, array):
    path.write_bytes(bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes())


async def test_mnist_is_read_once_and_again_when_it_changes(editor, folder):
    """The files have MNIST's names and sizes."""
    mnist, random = folder / "données [1] 😀" / "mnist", np.random.default_rng(0)
    mnist.mkdir()
    for part, rows in [("train", 60_000), ("t10k", 10_000)]:
        write_idx(mnist / f"{part}-images-idx3-ubyte.gz", random.integers(256, size=(rows, 28, 28), dtype="u1"))
        write_idx(mnist / f"{part}-labels-idx1-ubyte.gz", random.integers(10, size=rows, dtype="u1"))
    text = (SPECS / "mnist/classifier.ebm").read_text()
    assert await editor.type(text) == []

    # Only a server that read the file again could notice this.
    images = mnist / "train-images-idx3-ubyte.gz"
    stamp = images.stat()
    with images.open("r+b") as file:
        file.write(b"\0\0\x08\x03\xff")
    os.utime(images, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert [it.code for it in await editor.type(text.replace("data train = load(", "data train = load(("))] == [
        "syntax"
    ]
    assert "neither a state nor a mean" in (await editor.type(text.replace("scale = 255", "scale = 25")))[0].message
    assert "the pictures are 28 x 28" in (await editor.type(text.replace("[28, 28]", "[28, 2]")))[0].message
    assert "60,000 rows of 28 x 28 cells, with 10 labels" in await editor.hover(text.replace("on train", "on tr|ain"))
    assert await editor.type(text) == []

    os.utime(images)
    assert "train-images" in (await editor.published(editor.version))[0].message


async def test_a_missing_file_is_noticed_when_it_comes(editor):
    found = await editor.type('data d = load("é.csv")\nunits x: binary[size(d)]\nenergy = sum(x)')
    assert "there is no such file" in found[0].message
    with open("é.part", "w") as file:
        file.write("0,1,1\n")
    os.rename("é.part", "é.csv")
    assert await editor.published(editor.version) == []
    assert "a pipe or a device" in (await editor.type('units x: binary[size(load("/dev/stdin"))]'))[0].message


async def test_no_step_is_run_and_an_edit_ends_a_long_check(editor):
    assert await editor.type(MODEL + "learn pcd(epochs = 1e11) on rows\nsimulate gibbs(sweeps = 1e12)") == []
    slow = "sum(i % 3 for i in range(9e8) if i < 0)"
    editor.send(MODEL + "".join(f"param a{index} = {slow}\n" for index in range(100)))
    await asyncio.sleep(0.2)
    assert await editor.type(MODEL + "learn pcd on rows") == []


async def test_closing_a_file_clears_its_diagnostics(editor):
    assert len(await editor.type("units x: spn")) == 1
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(editor.document))
    assert await editor.published(None) == []
