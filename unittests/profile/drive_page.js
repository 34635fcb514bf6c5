// Appended to a page by the tests: uses it as a reader would, and leaves what it saw in the title.
const element = (id) => document.getElementById(id);
const canvas = element("timeline");
const box = canvas.getBoundingClientRect();
const at = (x, y) => ({ clientX: box.left + x, clientY: box.top + y, cancelable: true });
const picture = () => canvas.toDataURL();
const seen = { ranges: [], tips: {} };

function step(action) {
  const before = picture();
  action();
  seen.ranges.push([element("range").value, picture() !== before]);
}
step(() => {});
step(() => element("in").click());
step(() => canvas.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" })));
step(() => canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -200, ...at(400, 60) })));
step(() => element("all").click());

// Zoom in on each construct in turn, and point at everything there.
function sweep(y, visit) {
  for (let x = 171; x < box.width; x += 2) {
    canvas.dispatchEvent(new PointerEvent("pointermove", at(x, y)));
    if (!element("tip").hidden) visit(element("tip").textContent, x);
  }
}
const constructs = new Map();
sweep(58, (text, x) => constructs.set(text, x));
for (const x of constructs.values()) {
  element("all").click();
  canvas.dispatchEvent(new MouseEvent("dblclick", at(x, 58)));
  for (let y = 58; y < box.height; y += 24) sweep(y, (text) => (seen.tips[text] = true));
}

seen.cells = [...document.querySelectorAll("td")].map((cell) => cell.textContent);
seen.heading = document.querySelector("h1").textContent;
seen.tags = [...new Set([...document.querySelectorAll("*")].map((node) => node.localName))];
seen.requests = performance.getEntriesByType("resource").length;
document.title = JSON.stringify(seen);
