import { join } from 'node:path';
import { isCredential } from '../../secrets/secret-values.ts';
import { hasTokenShape } from '../../secrets/token-shapes.ts';
import type { KnownPlaces } from './known-places.ts';
import { textOf } from './openings.ts';

function isPlain(line: string): boolean {
  const addresses = line.match(/\w+:\/\/[^\s"',]+/g) ?? [];
  return !hasTokenShape(line) && !addresses.some((url) => /[@?]/.test(url) || isCredential('', url));
}

function linesOf(text: string, wanted: RegExp): string {
  const lines = text.split(/\r?\n/).map((line) => line.replace(/\s+#.*/, '').trim());
  return lines.flatMap((line) => (wanted.test(line) && isPlain(line) ? [`${line}\n`] : [])).join('');
}

function tablesOf(toml: string, wanted: RegExp): string {
  return toml
    .split(/^(?=\s*\[)/m)
    .filter((table) => wanted.test(table.trimStart()))
    .join('');
}

const configFolder = (env: NodeJS.ProcessEnv, userHome: string): string =>
  env.XDG_CONFIG_HOME || join(userHome, '.config');

/** The places that `go env -w` has set. */
export function goSettings(env: NodeJS.ProcessEnv, userHome: string): Record<string, string> {
  const text = textOf(join(configFolder(env, userHome), 'go/env'));
  const settings = text.matchAll(/^(GOPATH|GOMODCACHE|GOCACHE|GOFLAGS|GOTOOLCHAIN|GOPRIVATE)=(.+)/gm);
  return Object.fromEntries([...settings].filter(([line]) => isPlain(line)).map(([, name, value]) => [name, value]));
}

/**
 * A package manager's settings hold its tokens, so commands never see them. But a cache is filed under the address of
 * its registry, so commands get stand-ins with those lines alone. Gives each one's contents by its path.
 */
export function carriedSettings(env: NodeJS.ProcessEnv, userHome: string, places: KnownPlaces): Map<string, string> {
  const cargo = textOf(join(places.cargoHome, 'config.toml')) || textOf(join(places.cargoHome, 'config'));
  const mise = textOf(join(configFolder(env, userHome), 'mise/config.toml'));
  const files: [string, string][] = [
    [join(userHome, '.npmrc'), linesOf(textOf(join(userHome, '.npmrc')), /^(?:@[\w.-]+:)?registry *=/)],
    [
      join(places.cargoHome, 'config.toml'),
      linesOf(
        tablesOf(cargo, /^\[(?:source|registries)\./),
        /^\[.*\]$|^(?:replace-with|registry|index|protocol) *= *["'][^"']*["']$/,
      ),
    ],
    [join(userHome, '.config/mise/config.toml'), linesOf(tablesOf(mise, /^\[tools\]/), /^\[tools\]$|= *"[\w.-]+"$/)],
    // Where pnpm cannot link from its store to the project, it would start a new store inside the project.
    [join(userHome, '.config/pnpm/rc'), `store-dir=${places.pnpmStore}\n`],
  ];
  return new Map(files.filter(([, text]) => text !== ''));
}
