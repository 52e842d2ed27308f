import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../../base/decode-text.ts';
import { ifExists } from '../../base/errors.ts';
import { loadFile } from '../../workspace/text/disk.ts';

const MAX_REPORT_BYTES = 64 * 1024 * 1024;
const MAX_MODULE_DEPTH = 4;

const entries = (folder: string) =>
  ifExists(() => lstatSync(folder))?.isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];

/** Commands can write here, so no link is followed and only regular files are opened. Throws past 64 MB. */
export function readReports(folder: string, isWanted: (name: string) => boolean = () => true): string[] {
  let room = MAX_REPORT_BYTES;
  return entries(folder).flatMap((entry) => {
    const stored = entry.isFile() && isWanted(entry.name) && loadFile(join(folder, entry.name), 'A test report', room);
    if (!stored) return [];
    room -= stored.bytes.length;
    return [decodeText(stored.bytes)];
  });
}

/** The folders such as `target/surefire-reports` of a project and of its modules, reached through no link. */
export function reportFolders(project: string, below: string, depth = 0): string[] {
  const [first, second = ''] = below.split('/');
  return entries(project).flatMap((entry) => {
    const folder = join(project, entry.name);
    if (!entry.isDirectory() || /^(?:\..*|src|node_modules)$/.test(entry.name)) return [];
    if (entry.name === first) return [join(folder, second)];
    return depth < MAX_MODULE_DEPTH ? reportFolders(folder, below, depth + 1) : [];
  });
}
