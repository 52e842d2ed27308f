// Bundled libraries keep their licences: this writes those of one bundle beside it.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/;

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|copying|notice)/i.test(file));
  if (files.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}

/** A rolldown plugin that emits `<entry>.notices.txt`. */
export function notices(entry) {
  return {
    name: 'notices',
    generateBundle(_options, bundle) {
      const modules = Object.values(bundle).flatMap((file) => file.moduleIds ?? []);
      const folders = new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id.replaceAll('\\', '/')) ?? []));
      const parts = [
        `The ${entry} bundle and its chunks contain these packages.`,
        ...[...folders].sort().map(noticeOf),
      ];
      const source = `${parts.join(`\n\n${'='.repeat(80)}\n\n`)}\n`;
      this.emitFile({ type: 'asset', fileName: `${entry}.notices.txt`, source });
    },
  };
}
