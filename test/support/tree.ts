import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** Every path below `folder`, as raw bytes, with its type, mode and contents. */
export function treeOf(folder, skip = (_path) => false, inner = '') {
  const raw = (path) => Buffer.concat([Buffer.from(folder), Buffer.from(path, 'latin1')]);
  const tree = {};
  for (const name of readdirSync(raw(inner), 'latin1')) {
    const path = `${inner}/${name}`;
    if (skip(path)) continue;
    const stats = lstatSync(raw(path));
    const mode = stats.mode.toString(8);
    if (stats.isDirectory()) Object.assign(tree, { [path]: mode }, treeOf(folder, skip, path));
    else if (stats.isSymbolicLink()) tree[path] = `-> ${readlinkSync(raw(path), 'latin1')}`;
    else if (stats.isFile())
      tree[path] = `${mode} ${createHash('sha1')
        .update(readFileSync(raw(path)))
        .digest('hex')}`;
  }
  return tree;
}

export function bytesBelow(folder) {
  return readdirSync(folder, { recursive: true }).reduce((sum, name) => {
    const stats = lstatSync(`${folder}/${name}`);
    return sum + (stats.isFile() ? stats.size : 0);
  }, 0);
}
