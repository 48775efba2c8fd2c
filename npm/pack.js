// Packs the launcher and a package for each binary given. It publishes nothing.
//   node npm/pack.js OUT linux-x64=target/release/zhin-inspect [darwin-arm64=FILE ...]
'use strict';

const { execSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64', 'win32-x64'];
const repository = path.join(__dirname, '..');
const manifest = fs.readFileSync(path.join(repository, 'Cargo.toml'), 'utf8');

/** @param {string} key */
function fromCargo(key) {
  return manifest.match(new RegExp(`^${key} = "(.*)"`, 'm'))[1];
}

/**
 * @param {string} out
 * @param {object} fields
 * @param {Record<string, string>} files the source of each file, by its name in the package
 */
function pack(out, fields, files) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'zhin-inspect-'));
  const common = { version: fromCargo('version'), description: fromCargo('description') };
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ ...fields, ...common }, null, 2));
  for (const [name, source] of Object.entries(files)) {
    fs.copyFileSync(source, path.join(folder, name));
    // A workflow's artifacts lose their modes.
    fs.chmodSync(path.join(folder, name), name.endsWith('.md') ? 0o644 : 0o755);
  }
  const env = { ...process.env, npm_config_pack_destination: path.resolve(out) };
  execSync('npm pack --loglevel=error', { cwd: folder, env, stdio: 'inherit' });
  fs.rmSync(folder, { recursive: true });
}

const [out, ...given] = process.argv.slice(2);
const binaries = given.map((pair) => pair.split(/=(.*)/, 2));
if (binaries.length === 0 || binaries.some(([platform, file]) => !PLATFORMS.includes(platform) || !file)) {
  console.error(`usage: node npm/pack.js OUT PLATFORM=BINARY ...\nplatforms: ${PLATFORMS.join(' ')}`);
  process.exit(2);
}

fs.mkdirSync(out, { recursive: true });
const optionalDependencies = {};
for (const [platform, binary] of binaries) {
  const [system, cpu] = platform.split('-');
  const name = `zhin-inspect-${platform}`;
  const file = system === 'win32' ? 'zhin-inspect.exe' : 'zhin-inspect';
  pack(out, { name, os: [system], cpu: [cpu], preferUnplugged: true }, { [file]: binary });
  optionalDependencies[name] = fromCargo('version');
}
pack(
  out,
  { name: 'zhin-inspect', bin: { 'zhin-inspect': 'launcher.js' }, engines: { node: '>=18' }, optionalDependencies },
  { 'launcher.js': path.join(__dirname, 'launcher.js'), 'README.md': path.join(repository, 'README.md') },
);
