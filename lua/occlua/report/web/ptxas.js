// The kernels in a pasted build log: the records of `ptxas -v` and of nvlink, as code/log.lua reads them.
"use strict";
const ptxas = (() => {
  const RESERVED_SMEM = 1024;

  function readUsage(kernel, line) {
    const number = (pattern) => (pattern.test(line) ? Number(pattern.exec(line)[1]) : undefined);
    kernel.registers = number(/sed (\d+) registers/);
    kernel.barriers = number(/used (\d+) barriers/) ?? kernel.barriers;
    kernel.static_smem = number(/ (\d+) bytes smem/) ?? 0;
    return kernel;
  }

  // The linker's figures replace the compiler's, which leave out what the kernel calls in other files.
  function link(kernels, { symbol, target, assumed }, line) {
    const same = kernels.filter((kernel) => kernel.symbol === symbol), arch = target ?? same.at(-1)?.arch ?? assumed;
    const linked = same.filter((kernel) => kernel.arch === arch);
    if (linked.length === 0) {
      linked.push({ symbol, arch });
      kernels.push(linked[0]);
    }
    for (const kernel of linked) {
      readUsage(kernel, line);
      // For sm_90, and for no later architecture, nvlink counts the driver's reserved part.
      if (arch?.startsWith("sm_90") && kernel.static_smem >= RESERVED_SMEM) kernel.static_smem -= RESERVED_SMEM;
    }
  }

  function readLine(line, stream, kernels) {
    const entry = /Compiling entry function '([^']+)' for '(sm_\w+)'/.exec(line);
    const linked = /Function properties for '([^']+)'/.exec(line);
    if (entry) {
      stream.entry = { symbol: entry[1], arch: entry[2] };
      kernels.push(stream.entry);
    } else if (linked) {
      stream.linked = { symbol: linked[1], target: /\(target: (sm_\w+)\)/.exec(line)?.[1], assumed: stream.assumed };
    } else if (/Used \d+ registers/.test(line) && stream.entry) {
      readUsage(stream.entry, line);
      stream.entry = undefined;
    } else if (/: used \d+ registers/.test(line) && stream.linked) {
      link(kernels, stream.linked, line);
      stream.linked = undefined;
    } else if (line.includes("nvcc")) { // an echoed command
      stream.assumed = /[=,[ ](sm_\d+[af]?)/.exec(line)?.[1] ?? stream.assumed;
    }
  }

  // Each kernel has its symbol, arch, registers, static_smem and barriers. A lone "Used" line is a nameless one.
  function read(text) {
    const plain = text.replace(/\x1b\[[\d;?]*[a-z]/gi, "").replace(/\u00a0/g, " ").replace(/[\u2018\u2019]/g, "'");
    const lines = plain.split(/[\r\n]+/), kernels = [], streams = new Map();
    for (const line of lines) {
      const job = (/\b(\d+)>/.exec(line) ?? /^#(\d+) /.exec(line))?.[1]; // MSBuild and BuildKit mix numbered jobs
      if (!streams.has(job)) streams.set(job, {});
      readLine(line, streams.get(job), kernels);
    }
    const whole = kernels.filter((kernel) => kernel.registers !== undefined);
    return whole.length > 0 ? whole
      : lines.filter((line) => /Used \d+ registers/.test(line)).map((line) => readUsage({ symbol: "kernel" }, line));
  }

  return { read };
})();
