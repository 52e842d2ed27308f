// Writes the declarations of one module, and of those that they import, to a folder.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isolatedDeclarationSync } from 'rolldown/experimental';

const SPECIFIER = /(?<=from ["'])[^"']+/g;

/** `entry` is relative to `source`. Each file is read by itself, which takes milliseconds where tsc takes seconds. */
export function writeDeclarations(source, entry, folder) {
  const files = new Set([entry]);
  for (const file of files) {
    const { code, errors } = isolatedDeclarationSync(file, readFileSync(join(source, file), 'utf8'));
    if (errors.length > 0) throw new Error(`${file}: ${errors[0].message}`);
    const declarations = code.replace(SPECIFIER, (specifier) => {
      if (!specifier.startsWith('.')) throw new Error(`The types of ${file} name ${specifier}, which a user may lack.`);
      files.add(join(dirname(file), specifier));
      return specifier.replace(/\.ts$/, '.js');
    });
    const path = join(folder, file.replace(/\.ts$/, '.d.ts'));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, declarations);
  }
}
