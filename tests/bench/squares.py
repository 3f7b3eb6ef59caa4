"""Pictures of the descriptors' own size, and the time that each stage takes on them."""

from harness import OPTIONS, SCRATCH, helper, pictures, run


def square_files(count):
    if OPTIONS.data:
        return sorted((OPTIONS.data / "coil-100").glob("*.jpg"))[:: 7200 // count]
    files = [SCRATCH / f"{number}.jpg" for number in range(count)]
    for number, file in enumerate(files):
        pictures.thing(number, 0, side=128).save(file, quality=95)
    return files


def stage_seconds(files, **options):
    lines = run(helper("stages"), *files, **options).splitlines()
    return {name: float(seconds) for name, seconds in map(str.split, lines)}
