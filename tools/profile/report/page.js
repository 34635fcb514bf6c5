// The zoomable timeline. Times are in nanoseconds. Names reach the page only as text.
const element = (id) => document.getElementById(id);
const { rows, tracks } = JSON.parse(element("data").textContent);
const canvas = element("timeline");
const pen = canvas.getContext("2d");

// A track's spans are a flat list of these numbers.
const [START, LENGTH, ROW, COUNT, BYTES, BUSY, STRIDE] = [0, 1, 2, 3, 4, 5, 6];
const [GUTTER, AXIS, LINE] = [170, 22, 24];
const NARROWEST = 100;
const GROUPS = [
  ["kernel", "#23824d", ["kernel"]],
  ["to device", "#c2560c", ["to device"]],
  ["to host", "#2569c9", ["to host"]],
  ["other copies", "#0e7f8c", ["between devices", "fill"]],
  ["memory", "#8a4fc0", ["allocate", "free"]],
  ["construct", "#69748a", ["target", "enter data", "exit data", "update"]],
  ["hashing", "#8c7a26", ["hash"]],
];

for (const [label, colour, activities] of GROUPS) {
  const members = rows.filter((row) => activities.includes(row.activity));
  members.forEach((row) => (row.colour = colour));
  if (members.length) {
    const key = element("legend").appendChild(document.createElement("span"));
    key.textContent = label;
    key.style.borderColor = colour;
  }
}

// Each process has a heading, then its threads, then its devices.
const byName = new Intl.Collator("en", { numeric: true }).compare;
const isDevice = (track) => track.name.startsWith("device");
tracks.sort((a, b) => a.process - b.process || isDevice(a) - isDevice(b) || byName(a.name, b.name));
const lines = tracks.flatMap((track, i) =>
  tracks[i - 1]?.process === track.process ? [track] : [{ name: track.process_name }, track],
);

const used = tracks.map((track) => track.spans).filter((spans) => spans.length);
const whole = {
  from: Math.min(...used.map((spans) => spans[START])),
  to: Math.max(...used.map((spans) => spans.at(START - STRIDE) + spans.at(LENGTH - STRIDE))),
};
let view = { ...whole };

function scaled(value, base, units, step) {
  const power = Math.min(units.length - 1, Math.floor(Math.log(value || 1) / Math.log(base) + 1e-9));
  const unit = base ** Math.max(power, 0);
  const digits = step ? Math.ceil(-Math.log10(step / unit) - 1e-9) : value < 10 * unit ? 2 : 1;
  return `${+(value / unit).toFixed(Math.max(digits, 0))} ${units[Math.max(power, 0)]}`;
}
const duration = (ns, step) => scaled(ns, 1000, ["ns", "us", "ms", "s"], step);
const size = (bytes) => scaled(bytes, 1024, ["bytes", "KiB", "MiB", "GiB", "TiB"]);

const plotWidth = () => Math.max(canvas.clientWidth - GUTTER, 1);
const toX = (time) => GUTTER + ((time - view.from) / (view.to - view.from)) * plotWidth();
const toTime = (x) => view.from + ((x - GUTTER) / plotWidth()) * (view.to - view.from);
const shade = (name) => getComputedStyle(document.body).getPropertyValue(name);

// The offset of the first span that ends at or after `time`.
function firstSpanFrom(spans, time) {
  let [low, high] = [0, spans.length / STRIDE];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle * STRIDE + START] + spans[middle * STRIDE + LENGTH] < time) low = middle + 1;
    else high = middle;
  }
  return low * STRIDE;
}

function write(text, x, y, room) {
  pen.save();
  pen.beginPath();
  pen.rect(x, y, room, LINE);
  pen.clip();
  pen.fillText(text, x, y + LINE / 2);
  pen.restore();
}

function drawAxis(top, height) {
  const least = ((view.to - view.from) * 130) / plotWidth();
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= least);
  for (let tick = Math.ceil(view.from / step); tick * step <= view.to; tick++) {
    pen.fillStyle = shade("--rule");
    pen.fillRect(toX(tick * step), top, 1, height);
    pen.fillStyle = shade("--faint");
    write(duration(tick * step, step), toX(tick * step) + 4, top, 120);
  }
}

// Spans thinner than a pixel add up, so a column's strength is how busy it was.
function drawSpans(spans, y) {
  const [left, right] = [GUTTER, canvas.clientWidth];
  const pixel = (view.to - view.from) / plotWidth();
  let column = null;
  const flush = () => {
    if (!column) return;
    const total = [...column.busy.values()].reduce((a, b) => a + b);
    let top = y + 2;
    pen.globalAlpha = Math.min(1, 0.35 + total / pixel);
    for (const [colour, busy] of [...column.busy].sort()) {
      pen.fillStyle = colour;
      pen.fillRect(column.x, top, 1, ((LINE - 4) * busy) / total);
      top += ((LINE - 4) * busy) / total;
    }
    column = null;
  };
  for (let i = firstSpanFrom(spans, view.from); spans[i + START] <= view.to; i += STRIDE) {
    const row = rows[spans[i + ROW]];
    const from = Math.max(toX(spans[i + START]), left);
    const width = Math.min(toX(spans[i + START] + spans[i + LENGTH]), right) - from;
    if (column?.x !== Math.floor(from)) flush();
    if (width < 1) {
      column ??= { x: Math.floor(from), busy: new Map() };
      column.busy.set(row.colour, (column.busy.get(row.colour) ?? 0) + spans[i + BUSY] + 1);
      continue;
    }
    pen.globalAlpha = Math.min(1, 0.35 + spans[i + BUSY] / spans[i + LENGTH]);
    pen.fillStyle = row.colour;
    pen.fillRect(from, y + 2, width > 4 ? width - 1 : width, LINE - 4);
    pen.fillStyle = "#fff";
    const label = spans[i + COUNT] > 1 ? `${spans[i + COUNT]} events` : row.title;
    if (width > 36) write(label, from + 4, y, width - 8);
  }
  flush();
  pen.globalAlpha = 1;
}

// The canvas is only as tall as its frame, and stays in place while the lines scroll behind it.
function draw() {
  const frame = element("frame");
  const full = AXIS + lines.length * LINE;
  const height = Math.min(full, Math.floor(innerHeight * 0.7));
  const top = frame.scrollTop;
  canvas.style.cssText = `height:${height}px;margin:${top}px 0 ${full - height - top}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  pen.font = "12px system-ui, sans-serif";
  drawAxis(0, height);
  pen.beginPath();
  pen.rect(0, AXIS, canvas.clientWidth, height);
  pen.clip();
  lines.forEach((line, i) => {
    const y = AXIS + i * LINE - top;
    if (y + LINE < AXIS || y > height) return;
    pen.fillStyle = shade("--band");
    if (line.spans) drawSpans(line.spans, y);
    else pen.fillRect(0, y, canvas.clientWidth, LINE);
    pen.fillStyle = shade("--ink");
    write(line.name, line.spans ? 16 : 6, y, line.spans ? GUTTER - 20 : canvas.clientWidth);
  });
  element("range").value = `${duration(view.to - view.from)} shown`;
}

function show(from, length) {
  length = Math.max(Math.min(length, whole.to - whole.from), NARROWEST);
  from = Math.max(Math.min(from, whole.to - length), whole.from);
  view = { from, to: from + length };
  draw();
}

function zoom(factor, centre = (view.from + view.to) / 2) {
  factor = Math.max(factor, NARROWEST / (view.to - view.from));
  show(centre - (centre - view.from) * factor, (view.to - view.from) * factor);
}

const pan = (share) => show(view.from + (view.to - view.from) * share, view.to - view.from);
const showAll = () => show(whole.from, Infinity);

function spanAt({ offsetX, offsetY }) {
  const spans = lines[Math.floor((offsetY + element("frame").scrollTop - AXIS) / LINE)]?.spans;
  if (!spans || offsetX < GUTTER || offsetY < AXIS) return null;
  for (const slack of [0, 3]) {
    const i = firstSpanFrom(spans, toTime(offsetX - slack));
    if (spans[i + START] <= toTime(offsetX + slack)) return spans.slice(i, i + STRIDE);
  }
  return null;
}

function describe(span) {
  const { title, place } = rows[span[ROW]];
  const what = span[COUNT] > 1 ? `${span[COUNT]} events, among them ${title}` : title;
  const bytes = span[BYTES] ? `, ${size(span[BYTES])}` : "";
  const when = `${duration(span[BUSY])}${bytes}, at ${duration(span[START], 1000)}`;
  return [what, place, when].filter((text) => text !== "?").join("\n");
}

let draggedFrom = null;
canvas.onpointerdown = (event) => {
  draggedFrom = event.clientX;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onlostpointercapture = () => (draggedFrom = null);
canvas.onpointerleave = () => (element("tip").hidden = true);
canvas.onpointermove = (event) => {
  if (draggedFrom !== null) {
    pan((draggedFrom - event.clientX) / plotWidth());
    draggedFrom = event.clientX;
  }
  const [tip, span] = [element("tip"), spanAt(event)];
  tip.hidden = !span;
  if (!span) return;
  tip.textContent = describe(span);
  tip.style.left = "0";
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 16}px`;
};
canvas.ondblclick = (event) => {
  const span = spanAt(event);
  if (span) show(span[START] - span[LENGTH] / 4, span[LENGTH] * 1.5);
};
// Over the names, the wheel scrolls as usual.
canvas.onwheel = (event) => {
  if (event.offsetX < GUTTER) return;
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / plotWidth());
  else zoom(2 ** (event.deltaY / 200), toTime(event.offsetX));
};
const KEYS = {
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  0: showAll,
  ArrowLeft: () => pan(-0.2),
  ArrowRight: () => pan(0.2),
};
canvas.onkeydown = (event) => void (event.ctrlKey || KEYS[event.key]?.());
element("in").onclick = KEYS["+"];
element("out").onclick = KEYS["-"];
element("all").onclick = showAll;
element("frame").onscroll = onresize = draw;
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
showAll();
