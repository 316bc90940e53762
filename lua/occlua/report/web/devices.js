// The page's devices, and custom ones, whose limits follow each other as in devices/complete.lua.
"use strict";
const devices = (() => {
  const { min, max } = Math;
  const entries = JSON.parse(document.getElementById("data").textContent).devices;
  const capability = (cc) => entries.find((entry) => entry.kind === "capability" && entry.fields.cc === cc)?.fields;
  const all = entries.map(({ kind, fields, spellings }) =>
    ({ ...(kind === "product" ? capability(fields.cc) : {}), ...fields, kind, spellings }));
  const keyOf = (name) =>
    name.toLowerCase().replace(/[\s!-/:-@[-`{-~]/g, "").replace(/^(nvidia)?(geforce)?(tesla)?/, "");
  const sum = (list) => list.reduce((total, item) => total + item, 0);
  const scaled = (value, to, from) => Number(BigInt(value) * BigInt(to) / BigInt(from));

  // By any name that the command line takes. A profile hides a product of the same name.
  function find(name) {
    const [, major, minor] = /^(\d\d?)(?:\.(\d))?[af]?$/.exec(name)
      ?? /^(?:sm|compute)[_-]?(\d\d?)(\d)[af]?$/i.exec(name) ?? [];
    const isSpelled = (device) => device.spellings.some((each) => keyOf(each) === keyOf(name));
    return all.findLast((device) => device.name === name)
      ?? all.find((device) => device.kind === "capability" && device.cc === `${major}.${minor ?? 0}`)
      ?? all.findLast((device) => device.kind !== "capability" && isSpelled(device));
  }

  function carryThreads(device, base, follow) {
    follow("max_threads_per_block", min(device.max_threads_per_block, device.max_threads_per_sm));
    const threads = device.max_threads_per_block;
    follow("max_block",
      base.max_block.map((side) => (side === base.max_threads_per_block ? threads : min(side, threads))));
    follow("max_registers_per_block",
      max(1, scaled(base.max_registers_per_block, device.registers_per_sm, base.registers_per_sm)));
    follow("barriers_per_sm",
      base.barriers_per_sm && scaled(base.barriers_per_sm, device.max_blocks_per_sm, base.max_blocks_per_sm));
    if (device.sub_partitions !== base.sub_partitions) follow("launch_sub_partitions", undefined);
  }

  function carrySmem(device, base, follow) {
    follow("smem_per_sm", device.carveouts.at(-1) ?? base.smem_per_sm);
    if (base.carveouts.length > 0) {
      follow("carveouts", [...base.carveouts.filter((size) => size < device.smem_per_sm), device.smem_per_sm]);
    }
    const room = max(1, device.smem_per_sm - device.reserved_smem_per_block);
    const heldBack = base.smem_per_sm - base.reserved_smem_per_block - base.max_smem_per_block_optin;
    const optsIn = base.max_smem_per_block_optin > base.max_smem_per_block;
    follow("max_smem_per_block_optin", min(room, max(optsIn ? room - heldBack : 0, device.max_smem_per_block)));
    follow("max_smem_per_block", min(device.max_smem_per_block, device.max_smem_per_block_optin));
  }

  function derive(base, given) {
    const device = { ...base, ...given, name: `${base.name} (changed)`, kind: "custom" };
    const follow = (key, value) => {
      if (!(key in given)) device[key] = value;
    };
    carryThreads(device, base, follow);
    carrySmem(device, base, follow);
    if (given.sm_groups) follow("sm_count", sum(given.sm_groups));
    else if (device.sm_count !== base.sm_count) follow("sm_groups", undefined);
    return device;
  }

  const AT_MOST = [
    ["warp_size", "max_threads_per_sm"], ["max_threads_per_block", "max_threads_per_sm"],
    ["max_registers_per_block", "registers_per_sm"], ["max_smem_per_block", "max_smem_per_block_optin"],
  ];

  // What keeps a device's limits from making a whole, in words.
  function faultOf(device) {
    const named = (key) => `${key} (${device[key]})`, { carveouts, sm_groups } = device;
    const pair = AT_MOST.find(([part, whole]) => device[part] > device[whole]);
    if (pair) return `${named(pair[0])} can't be more than ${named(pair[1])}`;
    if (device.max_smem_per_block_optin + device.reserved_smem_per_block > device.smem_per_sm) {
      return `${named("max_smem_per_block_optin")} and ${named("reserved_smem_per_block")} `
        + `don't fit in ${named("smem_per_sm")}`;
    }
    const falls = carveouts.some((size, i) => i > 0 && size <= carveouts[i - 1]);
    if (falls || (carveouts.at(-1) ?? device.smem_per_sm) !== device.smem_per_sm) {
      return `carveouts must rise, in bytes, and end at ${named("smem_per_sm")}`;
    }
    if (!sm_groups || sum(sm_groups) === device.sm_count) return undefined;
    return `sm_groups add up to ${sum(sm_groups)}, but sm_count is ${device.sm_count}`;
  }

  return { all, find, derive, faultOf };
})();
