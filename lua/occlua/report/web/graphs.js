// The calculator's three graphs and its heat map. Each is drawn at its real size, and moves the launch when used.
"use strict";
const graphs = (() => {
  const { floor, ceil, min, max, abs } = Math;
  const HEAT = JSON.parse(document.getElementById("data").textContent).heat;
  const MARGIN = { left: 40, right: 16, top: 12, bottom: 24 };
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

  // At most about `most` multiples of `unit`, and then `last`.
  function spread(first, last, unit, most) {
    const step = unit * max(1, ceil((last - first) / unit / most)), values = [];
    for (let value = first; value < last; value += step) values.push(value);
    return [...values, last];
  }

  function valuesOf(key, device, launch, most) {
    const { warp_size: warp, max_smem_per_block_optin: smem } = device;
    if (key === "block") return spread(warp, device.max_threads_per_block, warp, most);
    if (key === "registers") return spread(1, device.max_registers_per_thread, 1, most);
    return spread(0, max(0, smem - launch.static_smem), smem > 65536 ? 1024 : 256, most);
  }

  const changed = (key, value) => ({ [key]: key === "block" ? [value, 1, 1] : value });
  const currentOf = (key, launch) => (key === "block" ? engine.volume(launch.block) : launch[key]);
  const nearest = (values, to) => values.reduce((best, value) => (abs(value - to) < abs(best - to) ? value : best));

  function neighbour(values, from, way) {
    if (way === 0) return from;
    return (way > 0 ? values.find((value) => value > from) : values.findLast((value) => value < from)) ?? from;
  }

  // Empties the picture, draws axes from 0 to these ends, and gives the ways between values and pixels.
  function frame(svg, key, xMost, yMost) {
    const { width, height } = svg.getBoundingClientRect();
    const across = max(1, width - MARGIN.left - MARGIN.right), down = height - MARGIN.top - MARGIN.bottom;
    const x = (value) => MARGIN.left + across * value / xMost, y = (value) => MARGIN.top + down * (1 - value / yMost);
    const stepFor = (most, count) => max(1, 2 ** ceil(Math.log2(most / max(count, 1))));
    svg.replaceChildren();
    for (let tick = 0; tick <= yMost; tick += stepFor(yMost, down / 26)) {
      dom.svg(svg, "path", { class: "rule", d: `M${x(0)} ${y(tick)}H${x(xMost)}` });
      dom.svg(svg, "text", { x: x(0) - 7, y: y(tick) + 4, "text-anchor": "end" }, String(tick));
    }
    for (let tick = 0; tick <= xMost; tick += stepFor(xMost, across / 44)) {
      dom.svg(svg, "text", { x: x(tick), y: height - 6, "text-anchor": "middle" }, inputs.write(key, tick));
    }
    function valueAt({ clientX, clientY }) {
      const box = svg.getBoundingClientRect();
      return [(clientX - box.left - x(0)) / across * xMost, (y(0) - clientY + box.top) / down * yMost];
    }
    return { x, y, valueAt };
  }

  function onArrows(svg, act) {
    svg.onkeydown = (event) => {
      if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
      event.preventDefault();
      act(...ARROWS[event.key]);
    };
  }

  // Warps per SM against one key of the launch, for the device and for the one it is compared with.
  function drawSteps(svg, key, shown, launch, move) {
    const now = currentOf(key, launch), lists = shown.map((device) => valuesOf(key, device, launch, 256));
    const xMost = max(1, now, ...lists.map((values) => values.at(-1)));
    const { x, y, valueAt } = frame(svg, key, xMost, max(...shown.map(engine.warpsPerSm)));
    const warpsAt = (device, change) => engine.evaluate(device, { ...launch, grid: undefined, ...change }).warps_per_sm;
    const layers = shown.map((device, i) => [device, i === 0 ? "first" : "second", lists[i]]).reverse();
    for (const [device, kind, list] of layers) {
      const values = [...list, now].sort((a, b) => a - b);
      // A resource is rounded up, so each value's level reaches back to the value before it.
      const steps = values.map((value) => `V${y(warpsAt(device, changed(key, value)))}H${x(value)}`).join("");
      const start = `M${x(values[0])} ${y(warpsAt(device, changed(key, values[0])))}`;
      if (kind === "first") dom.svg(svg, "path", { class: "area", d: `M${x(values[0])} ${y(0)}${steps}V${y(0)}` });
      dom.svg(svg, "path", { class: `line ${kind}`, d: start + steps });
    }
    for (const [device, kind] of layers) {
      dom.svg(svg, "circle", { class: `point ${kind}`, cx: x(now), cy: y(warpsAt(device, {})), r: 5.5 });
    }
    svg.ariaValueMin = 0;
    svg.ariaValueMax = xMost;
    svg.ariaValueNow = now;
    svg.ariaValueText = `${now}: ${warpsAt(shown[0], {})} warps per SM`;
    const choices = lists.flat().sort((a, b) => a - b);
    svg.onclick = (event) => move(changed(key, nearest(choices, valueAt(event)[0])));
    onArrows(svg, (right, up) => move(changed(key, neighbour(choices, now, right + up))));
  }

  // Occupancy over block size and registers. A launch that can't happen leaves its cell empty.
  function drawHeat(svg, device, launch, move) {
    const blocks = valuesOf("block", device, launch, 48), most = device.max_registers_per_thread;
    const unit = min(most, max(1, floor(device.register_unit / device.warp_size)));
    const registers = spread(unit, most, unit, 48);
    const { x, y, valueAt } = frame(svg, "block", blocks.at(-1), most), paths = HEAT.map(() => "");
    blocks.forEach((block, i) => registers.forEach((count, j) => {
      const trial = { ...launch, grid: undefined, block: [block, 1, 1], registers: count };
      const { occupancy } = engine.evaluate(device, trial), shade = Math.round(occupancy * (HEAT.length - 1));
      const [left, bottom] = [x(blocks[i - 1] ?? 0), y(registers[j - 1] ?? 0)];
      if (occupancy > 0) paths[shade] += `M${left} ${bottom}H${x(block)}V${y(count)}H${left}z`;
    }));
    paths.forEach((d, shade) => d && dom.svg(svg, "path", { d, fill: HEAT[shade], "shape-rendering": "crispEdges" }));

    const now = [currentOf("block", launch), launch.registers];
    const cellOf = (values, value) => values.find((each) => each >= value) ?? values.at(-1);
    const middleOf = (values, value) => (cellOf(values, value) + (values.findLast((each) => each < value) ?? 0)) / 2;
    if (now[0] <= blocks.at(-1) && now[1] <= most) {
      const [cx, cy] = [x(middleOf(blocks, now[0])), y(middleOf(registers, now[1]))];
      dom.svg(svg, "circle", { class: "point here", cx, cy, r: 5.5 });
    }
    const moveTo = (block, count) => move({ ...changed("block", block), registers: count });
    svg.onclick = (event) => moveTo(cellOf(blocks, valueAt(event)[0]), cellOf(registers, valueAt(event)[1]));
    onArrows(svg, (right, up) => moveTo(neighbour(blocks, now[0], right), neighbour(registers, now[1], up)));
  }

  // `move` is called with the keys of the launch that a click or an arrow key changes.
  function draw(shown, launch, move) {
    for (const key of ["block", "registers", "dynamic_smem"]) {
      drawSteps(document.getElementById("graph_" + key), key, shown, launch, move);
    }
    drawHeat(document.getElementById("heat_map"), shown[0], launch, move);
    document.getElementById("heat_key").style.background = `linear-gradient(to right, ${HEAT})`;
  }

  return { draw };
})();
