"""`report.html` in a real browser, and the LaTeX tables."""

import re
import shutil
from base64 import b64decode
from hashlib import sha256
from io import BytesIO

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image
from playwright.sync_api import sync_playwright

import definitions
from learning import run_here
from projects import CLASSES, NAMES, TEACHERS, TINY, Project, read, read_scores, read_table, save
from segfuse.errors import SegfuseError
from test_judge_workflow import save_backbone
from watching import counted

MIXED = dict(zip(CLASSES, ["skyer", "skyer", "roadie"], strict=True))


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("there is no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a run's report, which must ask for nothing else and raise no error."""
    page, troubles = browser.new_page(), []
    page.on("request", lambda it: it.url.startswith(("data:", "file:")) or troubles.append(it))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))

    def open_report(project):
        page.goto((project.output / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert not troubles


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    """A run without ground truth."""
    project = Project(tmp_path_factory.mktemp("report") / "project").create()
    save_backbone(project / "backbone")
    judge, target = {"backbone": "backbone"}, {"images": "images"}
    run_here(project, target=target, fusion={}, judge=judge, student=TINY)
    return project


def cells(table):
    """By the headings of their row and column."""
    header, *rows = table.evaluate(
        "t => [...t.rows].map(r => [...r.cells].map(c => c.textContent))"
    )
    return {(row[0], name): cell for row in rows for name, cell in zip(header, row, strict=True)}


def panels(page, number=1):
    maps = page.locator(f"#strip-{number} img").evaluate_all("all => all.map(i => [i.alt, i.src])")
    return {title: read(BytesIO(b64decode(url.partition(",")[2]))) for title, url in maps}


def warnings(project, visit, **changes):
    run_here(project, **changes)
    return visit(project).locator(".alert").all_inner_texts()


def test_the_choice_is_shown_with_its_estimates(unlabelled, visit):
    page = visit(unlabelled)
    heat, candidates = map(cells, page.locator("#choice table").all())
    for row in read_table(unlabelled.output / "candidates.csv"):
        estimate = f"≈{float(row['estimated_iou']):.1f}"
        if row["class"] == "mean":
            assert candidates[row["candidate"], "Estimated mIoU"] == estimate
        elif row["candidate"] in TEACHERS:
            assert heat[row["class"], row["candidate"]] == estimate
    ringed = page.locator(".chosen").evaluate_all("all => all.map(cell => cell.cellIndex)")
    assert [TEACHERS[column - 1] for column in ringed] == list(unlabelled.policy().values())
    assert page.locator("#scores h3").all_inner_texts() == ["Students"]


def test_the_pictures_are_the_runs_own(unlabelled, visit):
    import segfuse

    page, student = visit(unlabelled), segfuse.load_student(unlabelled.output / "student")
    names = [text.split()[0] for text in page.locator("h4").all_inner_texts()]
    ranking = [row["image"] for row in read_table(unlabelled.output / "disagreement.csv")]
    assert names[-2:] == ranking[:2]
    for number, name in enumerate(names, start=1):
        shown = panels(page, number)
        assert list(shown) == [*TEACHERS, "Conflicts", "Fused labels", "Student"]
        assert_array_equal([shown[teacher] for teacher in TEACHERS], unlabelled.stack(name))
        assert_array_equal(shown["Fused labels"], unlabelled.label(name))
        assert (
            np.mean(shown["Student"] == student.predict(unlabelled / f"images/{name}.png")) > 0.99
        )


def test_the_slider_fades_the_labels_and_the_pointer_names_them(unlabelled, visit):
    page = visit(unlabelled)
    name, panel = page.locator("h4").first.inner_text().split()[0], page.get_by_alt_text("Fused")

    def corner(opacity):
        page.get_by_label("Opacity").fill(str(opacity))
        return read(BytesIO(panel.first.screenshot()))[12, 12, :3].astype(int)

    with Image.open(unlabelled.output / f"labels/{name}.png") as labels:
        assert tuple(corner(100)) == labels.convert("RGB").getpixel((2, 2))
    assert corner(0) == pytest.approx(read(unlabelled / f"images/{name}.png")[2, 2], abs=25)
    panel.first.hover(position={"x": 12, "y": 12})
    assert page.inner_text("#pointed") == f"Fused labels: {CLASSES[unlabelled.label(name)[2, 2]]}"


@pytest.mark.parametrize("width", [360, 1366])
def test_the_page_fits_the_screen(unlabelled, visit, width):
    page = visit(unlabelled)
    page.set_viewport_size({"width": width, "height": 800})
    page.get_by_text("The config").click()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_curves_costs_and_provenance(unlabelled, visit):
    page, output = visit(unlabelled), unlabelled.output
    steps = len(read_table(output / "curves/student/curves.csv"))
    assert len(page.locator("polyline").get_attribute("points").split()) == steps
    weights = (output / "student/model.safetensors").read_bytes()
    assert (
        cells(page.locator("#cost table"))["train student", "Disk"]
        == f"{len(weights) / 1e6:.1f} MB"
    )
    hashes, versions = map(cells, page.locator("#provenance table").all())
    assert hashes["student", "Hash"] == sha256(weights).hexdigest()[:32]
    assert torch.__version__.startswith(versions["torch", "Version"])
    assert "images: images" in page.text_content("pre")


def test_with_ground_truth_it_has_the_scores_and_the_bounds(project, visit):
    run_here(project, fusion={"policy": MIXED, "kernel": 3}, student=TINY, seeds=2)
    page = visit(project)
    scores, bounds, seeds, _ = map(cells, page.locator("#scores table").all())
    for (name, _, label), iou in read_scores(project.output).items():
        if "seed" not in name:
            assert scores[label.replace("mean", "mIoU"), name] == f"{iou:.1f}"
    assert seeds["mIoU", "student\ntarget"].startswith(f"{scores['mIoU', 'student']} ± ")
    latex = (project.output / "latex/bounds.tex").read_text()
    for row in read_table(project.output / "diagnostics.csv"):
        keys = "teacher_iou", "lower_bound", "iou", "upper_bound"
        figures = [f"{float(row[key]):.1f}" for key in keys]
        assert [bounds[row["class"], it] for it in ("Lower bound", "Upper bound")] == figures[1::2]
        assert " & ".join([row["class"], row["teacher"], *figures]) + r" \\" in latex
    for link in page.locator("#scores a").all():
        assert (project.output / link.get_attribute("href")).exists()

    name, shown = page.locator("h4").first.inner_text().split()[0], panels(page)
    claims = sum(project.stack(name)[owner] == label for label, owner in enumerate([1, 1, 0]))
    assert_array_equal(shown["Conflicts"], claims)
    assert_array_equal(shown["Ground truth"], read(project / f"truth/{name}.png"))
    shares = cells(page.locator("#classes table").first)
    for column, folder in {"carer": "carer", "labels": "out/labels"}.items():
        pixels = np.concatenate([read(project / f"{folder}/{it}.png").ravel() for it in NAMES])
        assert shares["sky", column] == f"{100 * np.mean(pixels == 1):.2f}"

    run_here(project, fusion={"method": "pixel"}, student=None, seeds=None)
    assert [file.name for file in (project.output / "latex").iterdir()] == ["target.tex"]
    votes = [definitions.pixel(project.stack(name)) for name in NAMES]
    both = [
        (read(project / f"carer/{n}.png") == 2, v == 2) for n, v in zip(NAMES, votes, strict=True)
    ]
    iou = sum((a & b).sum() for a, b in both) / sum((a | b).sum() for a, b in both)
    assert cells(visit(project).locator("#choice table"))["car", "carer"] == f"≈{100 * iou:.1f}"


@pytest.fixture
def panel_of(project):
    """Teachers by name, each of which relabels the truth through a table."""

    def teachers(**tables):
        for teacher, table in tables.items():
            for name in NAMES:
                truth = read(project / f"truth/{name}.png")
                save(project / f"{teacher}/{name}.png", np.array(table)[truth])
        return {teacher: {"predictions": teacher} for teacher in tables}

    return teachers


def test_warnings_say_what_looks_wrong(project, visit, panel_of):
    def found(policy="a", classes=CLASSES, **tables):
        teachers = panel_of(a=[0, 1, 2], **tables)
        changes = {"teachers": teachers, "classes": classes, "fusion": {"policy": policy}}
        return "\n".join(warnings(project, visit, **changes))

    assert not found(b=[0, 1, 2], c=[0, 1, 2])
    assert "No teacher predicts 'tram' in any image" in found(classes=[*CLASSES, "tram"])
    blind = found(b=[0, 1, 2], c=[0, 0, 0], policy="c")
    assert re.findall(r"'(\w)' is far from the rest", blind) == ["c"]
    assert "gives 'sky', 'car' to a teacher that never predicts it" in blind
    assert "in order" not in blind
    assert "'c' sees 'sky' where the others see 'road'" in found(b=[0, 1, 2], c=[1, 0, 2])
    assert "'a' and 'b' differ on 100% of the pixels" in found(b=[1, 2, 0])
    silent = found(b=[0, 0, 2], c=[255] * 3)
    assert ("not one labelled pixel from 'c'" in silent, "far" in silent) == (True, False)
    assert "No class claims" in found(policy={"road": "a", "sky": None, "car": None})


@pytest.mark.parametrize("fusion", [{"policy": "a"}, {"method": "pixel"}])
def test_ground_truth_in_another_order_gets_a_warning(project, visit, panel_of, fusion):
    teachers = panel_of(a=[0, 2, 1], b=[0, 2, 1])
    assert warnings(project, visit, teachers=teachers, fusion=fusion) == [
        "The ground truth has 'car' where the teachers see 'sky', 'sky' where the teachers see "
        "'car'. Are the classes of both in order?"
    ]


def test_names_stay_text(tmp_path, visit, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a factory changes the folder, and this changes it back
    monkeypatch.setenv("WITNESS", str(tmp_path))
    project = Project(tmp_path / "project").create()
    markup, tex = (
        "</style><script>alert(1)</script>\"'><b>{{ 7*7 }}",
        "[a]_b & 100% \\input{x} ^^$#~",
    )
    project.add_image(image := "<img src=x onerror=alert(2)>", 7)
    (project / "secret.py").write_text("from nets import Counted\nnet = lambda token: Counted()")
    secret = counted(project) | {"factory": "secret:net", "arguments": {"token": "hunter2"}}
    teachers = {markup: {"predictions": "skyer"}, tex: {"predictions": "carer"}, "net": secret}
    run_here(project, classes=[markup, tex, "=1+1"], teachers=teachers)

    page = visit(project)
    assert (page.locator("script").count(), page.locator("b, img[onerror]").count()) == (1, 0)
    assert (markup, tex) in cells(page.locator("#choice table"))
    assert page.locator("#legend li").all_inner_texts()[:3] == [markup, tex, "=1+1"]
    assert image in page.inner_text("#pictures")
    assert "hunter2" not in page.content()
    assert read_table(project.output / "diagnostics.csv")[2]["class"] == "'=1+1"
    row = (project.output / "latex/target.tex").read_text().splitlines()[5]
    assert row.split(" & ")[0] == (
        r"{[}a]\_b \& 100\% \textbackslash{}input\{x\} \textasciicircum{}\textasciicircum{}\$\#"
        r"\textasciitilde{}"
    )


def test_an_edited_report_is_not_replaced(project):
    run_here(project)
    (table := project.output / "latex/bounds.tex").write_text("my table")
    run_here(project)
    assert table.read_text() == "my table"
    (project.output / "report.html").write_text("my notes")
    with pytest.raises(SegfuseError, match=r"report\.html has been edited"):
        run_here(project)


def test_a_sliver_of_an_image_gets_its_picture(tmp_path, visit):
    project = Project(tmp_path)
    for folder in ("images", "truth", *TEACHERS):
        save(project / folder / "line.png", np.zeros((1, 3000)))
    run_here(project)
    assert panels(visit(project))["Fused labels"].shape == (1, 640)


def test_noise_from_a_crowd_stays_under_ten_megabytes(tmp_path):
    project, random = Project(tmp_path), np.random.default_rng(0)
    for number in range(8):
        save(project / f"images/{number}.png", random.integers(256, size=(200, 300, 3)))
        save(project / f"noise/{number}.png", random.integers(255, size=(200, 300)))
    teachers = {f"{number} {'<' * 200}": {"predictions": "noise"} for number in range(14)}
    classes = [f"{number} {'&' * 1000}" for number in range(255)]
    target, fusion = {"images": "images", "labels": "noise"}, {"policy": "random"}
    run_here(project, classes=classes, target=target, teachers=teachers, fusion=fusion)
    assert 3e6 < (project.output / "report.html").stat().st_size < 10e6
