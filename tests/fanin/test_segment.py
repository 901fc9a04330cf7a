import json

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

import fanin
from fanin.data.images import load_image
from fanin.errors import FitError, InputError
from fanin.golden.pcnn.neuron import PRESETS
from tests.support import command

ROWS, COLUMNS = np.indices((40, 56))
TRUTH = np.where(COLUMNS > 44, 0, np.where((ROWS - 20) ** 2 + (COLUMNS - 20) ** 2 < 150, 1, 2))
GREY = (210 - 70 * TRUTH + np.random.default_rng(0).normal(0, 6, TRUTH.shape)).astype(np.uint8)
COLOUR = np.stack([GREY, GREY[::-1], 255 - GREY], axis=2)
GEO = [(33550, 12, 3, (30.0, 30.0, 0.0), True), (34737, 2, 7, "WGS 84|", True)]


@pytest.mark.parametrize("neuron", PRESETS)
def test_the_defaults_find_three_noisy_regions(neuron):
    assert (fanin.segment(GREY, neuron=neuron).segments == TRUTH).mean() > 0.99


@pytest.mark.parametrize("image", [GREY * 1e-6 - 3, GREY.astype(np.int32) * 3 + 40_000])
def test_units_do_not_matter(image):
    assert (fanin.segment(image).first_pulse == fanin.segment(GREY).first_pulse).mean() > 0.99


def test_the_command_writes_every_output(tmp_path):
    PIL.Image.fromarray(GREY).save(tmp_path / "in.png")
    names = {
        "first-pulse": "f.npy",
        "pulses": "p.npy",
        "edges": "e.png",
        "picture": "v.png",
        "animation": "a.gif",
    }
    options = [part for name, file in names.items() for part in (f"--{name}", file)]
    done = command(
        "segment",
        "in.png",
        "-o",
        "s.png",
        *options,
        "--set",
        "linking-strength=0.05",
        "--json",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    reply, first, pulses = (
        json.loads(done.stdout),
        np.load(tmp_path / "f.npy"),
        np.load(tmp_path / "p.npy"),
    )
    assert (reply["segments"], reply["neuron"]["linking_strength"]) == (3, 0.05)
    assert reply["signature"] == pulses.sum(axis=(1, 2)).tolist()
    assert np.array_equal(first, pulses.argmax(axis=0) + 1)
    painted = load_image(tmp_path / "s.png").pixels[:, :, 0].astype(int)
    assert np.abs(painted - (210 - 70 * TRUTH)).mean() < 2
    with PIL.Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames > 8


@pytest.mark.long
@pytest.mark.parametrize(
    ("image", "options"),
    [
        (GREY, {}),
        (COLOUR, {"neuron": "eckhorn", "steps": 8}),
        (GREY[::8, ::8], {"fast_linking": True}),
    ],
)
def test_the_rtl_segments_as_the_golden_model_does(image, options):
    golden, rtl = (fanin.segment(image, on=on, **options) for on in ("golden", "rtl"))
    assert (golden.first_pulse == rtl.first_pulse).mean() > 0.97
    assert golden.count > 1


@pytest.mark.parametrize(
    "image", [np.full((9, 9), 7), np.zeros((3, 3, 2)), GREY[:, :1], GREY[:1, :1], TRUTH > 1]
)
def test_flat_and_thin_images_work(tmp_path, image):
    result = fanin.segment(image, tmp_path / "s.png", picture=tmp_path / "p.png", feedback=1)
    assert result.segments.shape == image.shape[:2]
    assert (result.count == 1) == (np.ptp(image * 1.0) == 0)


def picture(mode):
    return lambda path, pixels: PIL.Image.fromarray(pixels).convert(mode).save(path)


@pytest.mark.parametrize(
    ("name", "pixels", "write"),
    [
        ("grey in colour.PNG", GREY, picture("RGB")),
        ("alpha.png", GREY, picture("LA")),
        ("alpha.png", COLOUR, picture("RGBA")),
        ("palette.png", GREY, picture("P")),
        ("deep.png", GREY * np.uint16(200), lambda p, x: PIL.Image.fromarray(x).save(p)),
        (
            "deep.png",
            COLOUR * np.uint16(200),
            lambda p, x: p.write_bytes(imagecodecs.png_encode(x)),
        ),
        ("alpha.npy", COLOUR, lambda p, x: np.save(p, np.dstack([x, 0 * GREY + 255]))),
        ("inks.tif", COLOUR, picture("CMYK")),
        ("a tiff.png", COLOUR * np.uint16(200), tifffile.imwrite),
        ("alpha.tif", COLOUR, picture("RGBA")),
        (
            "lzw.tif",
            COLOUR * np.uint16(200),
            lambda p, x: tifffile.imwrite(p, x, compression="lzw", byteorder=">"),
        ),
        (
            "pages.tiff",
            np.dstack([COLOUR, COLOUR[..., :2]]),
            lambda p, x: tifffile.imwrite(p, np.moveaxis(x, 2, 0)),
        ),
        ("white.tif", GREY, lambda p, x: tifffile.imwrite(p, 255 - x, photometric="miniswhite")),
        ("bands first.npy", COLOUR, lambda p, x: np.save(p, np.moveaxis(x, 2, 0))),
    ],
)
def test_each_way_to_save_an_image_gives_its_pixels(tmp_path, name, pixels, write):
    write(tmp_path / name, pixels)
    assert np.array_equal(load_image(tmp_path / name).pixels, np.atleast_3d(pixels))


def test_a_photograph_is_turned_as_its_camera_says(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(GREY).save(tmp_path / "p.jpg", exif=exif, quality=98)
    assert (
        np.abs(load_image(tmp_path / "p.jpg").pixels[..., 0] - 1.0 * np.rot90(GREY, -1)).max() < 9
    )


@pytest.mark.parametrize(
    ("gap", "tag"), [(np.int16(-9999), "-9999"), (np.finfo(np.float32).min, "-3.40282e+38")]
)
def test_a_geotiff_keeps_its_place_and_its_gaps_do_not_set_the_scale(tmp_path, gap, tag):
    scene = np.dstack([GREY] * 4).astype(gap.dtype)
    scene[:5] = gap
    tags = [*GEO, (42113, 2, None, tag, True)]
    tifffile.imwrite(
        tmp_path / "in.tif", scene, photometric="minisblack", planarconfig="contig", extratags=tags
    )
    result = fanin.segment(tmp_path / "in.tif", tmp_path / "out.tif")
    assert "280 pixels with no value" in result.image.notes[0]
    again = load_image(tmp_path / "out.tif")
    assert again.geo == result.image.geo != ()
    assert (again.pixels[5:, :, 0] == TRUTH[5:]).mean() > 0.98


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg", "cut.tif", "cut.npy"])
def test_a_corrupt_file_is_named_and_nothing_is_written(tmp_path, name):
    path = tmp_path / name
    np.save(path, GREY) if name.endswith("npy") else PIL.Image.fromarray(GREY).save(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match=f"{name}: cannot be read as an image"):
        fanin.segment(path, tmp_path / "out.png")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros(5), {}, r"has shape \(5,\)"),
        (np.full((2, 2), np.nan), {}, "every pixel is transparent or has no value"),
        (GREY, {"output": "out.jpg"}, "written as .png, .npy, .tif, .tiff, unlike out.jpg"),
        (GREY, {"output": "a.png", "edges": "a.png"}, "the same file"),
        (
            np.zeros((3000, 3000), np.uint8),
            {"on": "rtl"},
            "67,108,864 neuron updates.*has 144,000,000",
        ),
    ],
)
def test_what_cannot_be_segmented_is_named(image, options, message):
    with pytest.raises(InputError, match=message):
        fanin.segment(image, **options)


@pytest.mark.long
def test_a_pcnn_goes_to_a_bitstream_with_its_lines_in_block_ram(tmp_path):
    PIL.Image.fromarray(GREY).save(tmp_path / "in.png")
    made = command(
        "new", "pcnn", "--width", 56, "--height", 40, "--steps", 4, "-o", "m.fanin", cwd=tmp_path
    )
    assert made.returncode == 0, made.stderr
    report = fanin.run(tmp_path / "m.fanin", tmp_path, test=tmp_path / "in.png", board="icebreaker")
    assert report.verification.free_running["data"] > 0.99
    assert report.area.ram_bits >= fanin.load(tmp_path / "m.fanin").design.line_buffer_bits > 0
    assert report.build.pins.compared > 0
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["frame"], manifest["input_tuser_bits"]) == ({"height": 40, "width": 56}, 1)


def test_a_frame_too_large_for_the_ram_is_refused_with_the_numbers(tmp_path):
    model = fanin.new("pcnn", width=512, height=512)
    with pytest.raises(FitError, match=r"at least 222,285 bits.*buffers, has 114,688\. Make one"):
        fanin.build(model, tmp_path, board="icebreaker")
    with pytest.raises(InputError, match="is 56×40 in 1 bands, and the model's frames are 512×512"):
        fanin.predict(model, GREY)


@pytest.mark.long
def test_the_study_measures_both_architectures(tmp_path):
    study = fanin.theory(tmp_path, kind="pcnn", fan_in=4)
    assert [(row.circuit, row.fan_in) for row in study.rows] == [("stream", 4), ("array", 4)]
    assert all(50 < row.on("ecp5").area < 400 for row in study.rows)
    assert "For each neuron" in (tmp_path / "theory.html").read_text()
