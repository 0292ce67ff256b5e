import csv
import json
import multiprocessing
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import media
import zsar
from conceptnet_server import write_dump

LABELS = "cycling, swimming, cooking"
ZSAR = Path(sys.executable).with_name("zsar")


def scores_of(result):
    return {prediction.label: prediction.score for prediction in result.predictions}


@pytest.mark.parametrize("method", ["fused", "name", "objects"])
def test_real_footage_is_ranked_with_its_evidence(cli, footage, method):
    (item,) = cli("classify", footage / "bikes.mp4", "--labels", LABELS, "--method", method, "--format", "json").json
    best = item["predictions"][0]
    assert (item["video"], best["label"]) == (str(footage / "bikes.mp4"), "cycling")
    assert sum(prediction["score"] for prediction in item["predictions"]) == pytest.approx(1)
    assert {
        "name": best["graph_share"] == 0,
        "objects": best["graph_share"] == 1,
        "fused": 0 < best["graph_share"] < 1,
    }[method]
    assert any("cycl" in evidence["object"] for evidence in best["evidence"]) == (method != "name")
    for evidence in best["evidence"]:
        assert evidence["weight"] == pytest.approx(
            evidence["score"] * sum(link["weight"] for link in evidence["links"]), rel=1e-4
        )


def test_spelling_order_and_batch_mates_change_nothing(footage, dataset, tmp_path):
    clip = footage / "bikes.mp4"
    (alone,) = zsar.classify(clip, ["riding a bike", "playing guitar"])
    copy = shutil.copy(clip, tmp_path)
    among = zsar.classify([dataset, copy, footage / "bigbuckbunny.mp4"], ["PlayingGuitar", " riding_a  bike "])[-2]
    assert list(scores_of(among)) == ["riding_a  bike", "PlayingGuitar"]
    assert list(scores_of(among).values()) == list(scores_of(alone).values())


def test_a_full_cache_does_not_change_the_answer(own_home, footage, tmp_path):
    clip = shutil.copy(footage / "carphone_pristine.mp4", tmp_path)
    (before,) = zsar.classify(clip, "talking in a car, swimming")
    assert before.segments_scored < 16
    assert (zsar.extract(clip).scored, zsar.extract(clip).cached) == (1, 1)
    assert zsar.classify(clip, "talking in a car, swimming") == [before]
    assert zsar.classify(clip, "talking in a car, swimming", effort="full")[0].segments_scored == 16


def test_one_frame_settles_it_only_where_a_label_applies(footage):
    talking = footage / "carphone_pristine.mp4"
    frames = np.stack([picture for _, picture in media.pictures_at(talking, range(16))])
    assert zsar.classify(frames, "talking in a car, swimming")[0].segments_scored == 1
    frames[7] = media.pictures_at(footage / "bigbuckbunny.mp4", [0])[0][1].resize(frames.shape[2:0:-1])
    (result,) = zsar.classify(frames, "talking in a car, swimming")
    assert result.segments_scored > 1 and result.predictions[0].label == "talking in a car"


def test_a_report_never_overwrites_a_video(cli, footage, tmp_path):
    clip = shutil.copy(footage / "bikes.mp4", tmp_path)
    assert "overwrite" in cli("classify", "--labels", LABELS, "--report", clip, footage / "bikes.mp4", status=2).err
    assert Path(clip).read_bytes() == (footage / "bikes.mp4").read_bytes()


def test_match_says_whether_one_label_applies(cli, footage):
    assert "none of these" in cli("classify", footage / "carphone_pristine.mp4", "--labels", "skiing, rowing").out
    right, wrong = (
        zsar.classify(footage / "carphone_pristine.mp4", [label])[0] for label in ("talking in a car", "skiing")
    )
    assert right.match > 0.5 > wrong.match
    assert wrong.predictions[0].score == pytest.approx(1)


def test_arrays_are_videos(footage):
    frames = np.stack([picture for _, picture in media.pictures_at(footage / "carphone_pristine.mp4", range(120))])
    from_array, from_file = zsar.classify([frames, footage / "carphone_pristine.mp4"], LABELS)
    assert scores_of(from_array) == pytest.approx(scores_of(from_file), abs=0.05)
    with pytest.raises(zsar.UsageError, match="uint8 RGB"):
        zsar.classify(frames / 255, LABELS)


def test_conceptnet_joins_in_once_stored_and_a_removed_link_is_gone(own_store, footage, tmp_path):
    def cycling(**options):
        return zsar.classify(footage / "bikes.mp4", LABELS, method="objects", **options)[0].predictions[0]

    assert {evidence.source for evidence in cycling().evidence} == {"similarity"}
    zsar.import_dump(write_dump(tmp_path / "dump.csv", [("/c/en/bicycles", "UsedFor", "/c/en/cycling", 2.0)]))
    before = cycling()
    assert ("bicycle", "bicycles UsedFor cycling") in [(e.object, e.links[0].assertion) for e in before.evidence]
    (edits := tmp_path / "edits.csv").write_text("label,object,change\ncycling,bicycle,remove")
    after = cycling(edits=edits)
    assert after.score < before.score
    assert "bicycle" not in [evidence.object for evidence in after.evidence]


def test_bad_files_are_reported_and_the_rest_finish(cli, tmp_path):
    good = media.write(tmp_path / "b.mp4", media.ramp_frames(9))
    (tmp_path / "a.mp4").write_text("not a video")
    media.write_truncated(tmp_path / "c.mp4")
    outcome = cli("classify", tmp_path, tmp_path / "gone.mp4", "--labels", LABELS, "--format", "json", status=1)
    assert [sorted(item) == ["error", "video"] for item in outcome.json] == [True, False, True, True]
    assert outcome.json[1]["video"] == str(good)
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == [
        str(tmp_path / f"{n}.mp4") for n in ("a", "c", "gone")
    ]


def test_awkward_names_score_alike_and_stay_text(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["plain.mp4", "-_a_(b)_[c]_&;!#.mp4", "my clip.MP4", "跳舞 é.mp4", "=1+1 <b>[bold].mp4"]
    media.write(tmp_path / names[0], media.ramp_frames(9))
    for name in names[1:]:
        shutil.copy(names[0], name)
    rows = list(
        csv.DictReader(cli("classify", "--labels", "@home, 跳舞", "--format", "csv", "--", *names).out.splitlines())
    )
    assert len({(row["label"], row["score"]) for row in rows}) == 2
    assert {row["label"] for row in rows} == {"'@home", "跳舞"}
    assert [row["video"] for row in rows[::2]] == [f"'{name}" if name[0] in "-=" else name for name in names]
    assert names[-1] in cli("classify", names[-1], "--labels", "a, b").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--labels"),
        (["--labels", "a, A"], "twice"),
        (["--labels", "a", "--method", "tsgcn"], "trained model"),
        (["--labels", "a", "--method", "nme"], "objects"),
        (["--labels", "a", "--method", "name", "--preset", "paper"], "image-text"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, message):
    assert message in cli("classify", "clip.mp4", *arguments, status=2).err


@pytest.mark.slow
def test_a_model_ranks_new_labels_in_a_new_process(cli, dataset, footage, tmp_path):
    summary = cli("train", dataset, "--out", model := tmp_path / "model", "--format", "json").json
    assert (summary["videos"], summary["classes"]) == (16, 4)
    command = ["classify", footage / "bikes.mp4", "--labels", LABELS, "--model", model]
    (item,) = json.loads(subprocess.check_output([ZSAR, *command, "--method", "tsgcn", "--format", "json"]))
    assert item["predictions"][0]["label"] == "cycling" and item["predictions"][0]["evidence"]
    (here,) = zsar.classify(footage / "bikes.mp4", "cooking, swimming, cycling", model=model, method="tsgcn")
    assert scores_of(here) == pytest.approx({p["label"]: p["score"] for p in item["predictions"]}, rel=1e-4)
    wrong = cli(*command, "--scorer", "timm/resnet18.a1_in1k", status=1)
    assert "trained with the scorer google/siglip-base-patch16-224, not timm/resnet18" in wrong.err


def test_a_forked_process_can_classify(footage, tmp_path):
    (here,) = zsar.classify(footage / "bikes.mp4", LABELS)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        (there,) = pool.apply_async(zsar.classify, (shutil.copy(footage / "bikes.mp4", tmp_path), LABELS)).get(60)
    assert there.predictions == here.predictions


def test_results_convert_to_pandas(footage):
    table = zsar.classify(footage / "bikes.mp4", LABELS, top=2).to_pandas()
    assert list(table["rank"]) == [1, 2] and table.label[0] == "cycling"


def test_the_quick_paths_do_not_load_torch(footage):
    zsar.classify(footage / "bikes.mp4", LABELS)
    script = (
        "import sys, zsar; from pipelines.main import run; run(['--help']);"
        f"zsar.classify({str(footage / 'bikes.mp4')!r}, {LABELS!r}); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
