#!/usr/bin/env node
// Runs the binary of this platform's package, which npm installs as an optional dependency.
'use strict';

const { spawn } = require('node:child_process');
const { constants } = require('node:os');

function findBinary() {
  const name = `zhin-inspect-${process.platform}-${process.arch}`;
  const file = process.platform === 'win32' ? 'zhin-inspect.exe' : 'zhin-inspect';
  try {
    return require.resolve(`${name}/${file}`);
  } catch {
    const isBuilt = name in require('./package.json').optionalDependencies;
    const cause = isBuilt
      ? `${name} is not installed; install again with optional dependencies allowed`
      : `there is no build for ${process.platform} on ${process.arch}; build it with cargo`;
    console.error(`zhin-inspect: ${cause}`);
    process.exit(2);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: 'inherit' });

// A signal to the whole group reaches the binary twice, which it takes for once. On Windows the
// console tells both, and `kill` would end the binary at once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) {
  process.on(signal, () => {
    if (process.platform !== 'win32') child.kill(signal);
  });
}
child.on('error', (error) => {
  console.error(`zhin-inspect: ${error.message}`);
  process.exit(2);
});
child.on('exit', (code, signal) => {
  if (signal) {
    // A shell or a supervisor then sees the end that the binary had.
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exit(code ?? 128 + constants.signals[signal]);
});
