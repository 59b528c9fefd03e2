"""Reads the plots of a job's page as a person does: by their axes.

Both readers give {title: {line: [(seconds, value), ...]}}. Values are CPUs, bytes, bytes a second
or percent, and an unknown one is left out. A tall plot in the terminal has one line, named "".
"""

import re

UNITS = {"": 1, "%": 1, "s": 1, "min": 60, "h": 3600, "d": 86400} | {
    name + rate: 1024 ** power for rate in ("", "/s")
    for power, name in enumerate(("B", "KiB", "MiB", "GiB", "TiB"))}
UTF8 = {"LC_ALL": "C.UTF-8", "TZ": "UTC"}
CELLS = {" ": 0, "_": 0, ".": 1 / 3, ":": 2 / 3, "#": 1} | {
    chr(0x2580 + eighths): eighths / 8 for eighths in range(1, 9)}


def number(text):
    """1536 for "1.5 KiB"."""
    figure, unit = re.fullmatch(r"([\d.]+) ?(\S*)", text).groups()
    return float(figure) * UNITS[unit]


def terminal_plots(page):
    """A point for the middle of each column. With UTF8, heights are within 1/80 of the scale."""
    axis, labels = re.search(r"^ +\+([-+]+)\n(.*)", page, re.MULTILINE).groups()
    ticks = [i for i, c in enumerate(axis) if c == "+"]
    times = re.findall(r"[\d.]+ [a-z]+", labels)
    per_column = number(times[-1]) / (ticks[len(times) - 1] + 0.5)
    plots = {}
    for title, words, block in re.findall(
            r"^  (\S.*?):\s(.*)\n((?:.{14}\|.{60}\|\n)+)", page, re.MULTILINE):
        rows = [(row[:14].strip(), row[15:-1]) for row in block.splitlines()]
        if low := re.search("scale 0 to (.*)", words):
            top, lines = low[1], {name: [cells] for name, cells in rows}
        else:
            top, lines = rows[0][0], {"": [cells for _, cells in rows]}
        plots[title] = {
            name: [((i + 0.5) * per_column, sum(map(CELLS.get, column)) / len(column) * number(top))
                   for i, column in enumerate(zip(*cells)) if column[-1] != " "]
            for name, cells in lines.items()}
    return plots


# All places are in pixels of the window, as Chromium has laid them out.
READ_FIGURES = r"""[...document.querySelectorAll('figure:has(path)')].map(figure => {
    const all = selector => [...figure.querySelectorAll(selector)];
    const middle = e => {
        const box = e.getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2];
    };
    const ticks = kind => all(`text.${kind}`).map(
        label => [label.textContent, ...middle(label.previousElementSibling)]);
    const steps = path => {
        const points = [];
        let x = 0;
        const step = /(?:M(\S+) \S+?)?V(\S+?)H([\d.]+)/g;
        for (const [, from, y, to] of path.getAttribute('d').matchAll(step)) {
            const point = new DOMPoint((+(from ?? x) + +to) / 2, +y)
                .matrixTransform(path.getScreenCTM());
            points.push([point.x, point.y]);
            x = to;
        }
        return points;
    };
    return {title: figure.querySelector('b').textContent,
            caption: figure.querySelector('figcaption span').textContent,
            across: ticks('across'), up: ticks('up'),
            lines: [...all('path.line').map(path => [path.textContent, steps(path)]),
                    ...all('.plot .limit').map(line => ['limit', [middle(line)]]),
                    ...all('.marker').map(mark => ['^' + mark.querySelector('text').textContent,
                                                   [middle(mark.querySelector('line'))]])]};
})"""


def html_plots(browser):
    """Of the open page, with a point for the middle of each step.

    A limit is the line "limit", and the marker with the sign 1 is the line "^1".
    """
    plots = {}
    for figure in browser.evaluate(READ_FIGURES):
        (_, left, _), *_, (time, right, _) = figure["across"]
        (_, _, bottom), *_, (highest, _, top) = figure["up"]
        unit = UNITS[figure["caption"].removeprefix(figure["title"]).strip(" ()")]
        plots[figure["title"]] = {
            name: [((x - left) / (right - left) * number(time),
                    (bottom - y) / (bottom - top) * float(highest) * unit) for x, y in points]
            for name, points in figure["lines"]}
    return plots


def svg_plots(page):
    """{title: points} of each plot with one line, for a guest, in which Chromium is too slow."""
    plots = {}
    for title, unit, figure in re.findall(r"<b>([^<]*)</b>(?: \((.*?)\))?(.*?)</figure>", page):
        across = re.findall(r'"across" x="([\d.]+)%"[^>]*>([^<]*)', figure)
        up = re.findall(r'"up" x="[^"]*" y="([\d.]+)%"[^>]*>([^<]*)', figure)
        area = re.search(r'class="area line0" d="([^"]*)', figure)
        if not area:
            continue
        width = number(across[-1][1]) * 100 / float(across[-1][0])
        height = float(up[-1][1]) * UNITS[unit] * 100 / (100 - float(up[-1][0]))
        plots[title] = [(float(x) / 1000 * width, (1 - float(y) / 1000) * height)
                        for y, x in re.findall(r"V([\d.]+)H([\d.]+)", area[1])]
    return plots


def during(points, start, end):
    """The values between two moments. There is at least one."""
    values = [value for time, value in points if start <= time <= end]
    assert values, f"nothing is plotted from {start} s to {end} s"
    return values
