import { statfsSync, statSync } from 'node:fs';
import { freemem } from 'node:os';
import { join } from 'node:path';
import { cacheFolders } from '../../actions/clear-caches.ts';
import { formatBytes } from '../../base/byte-size.ts';
import { bytesUnder } from '../../base/disk-usage.ts';
import { keyedProviders } from '../../models/keys.ts';
import type { Finding } from '../../protocol/findings.ts';
import { NoKeyring, secretNames } from '../../secrets/keyring.ts';
import { machineMemory, modelChoices } from '../model-setup.ts';
import { finding, fine, wordsOf } from './finding.ts';

const MB = 1024 * 1024;
/** With less, a turn's log rows and snapshot may not fit. */
const FULL = 16 * MB;
const LOW = 1024 * MB;
const LOW_MEMORY = 256 * MB;

export function checkMemory(): Finding {
  const free = Math.min(freemem(), process.availableMemory());
  const seen = `${formatBytes(machineMemory())}, of which ${formatBytes(free)} is available.`;
  // macOS counts its file cache as used, so a low figure means nothing there.
  if (free >= LOW_MEMORY || process.platform !== 'linux')
    return finding('memory', 'ok', { seen, inferred: `The best embedded model that fits is ${modelChoices()[0]}.` });
  return finding('memory', 'warning', {
    seen,
    inferred: 'A model or a build would swap, or be killed.',
    advised: 'Close other programs, or choose a smaller model.',
  });
}

/** The disk of bugbuster's own folder, and the project's where that is another. */
export function checkDisks(home: string, root: string): Finding[] {
  const folders = statSync(home).dev === statSync(root).dev ? [home] : [home, root];
  return folders.map((folder) => {
    const subject = folder === home ? 'disk' : 'project disk';
    const { bavail, bsize, files, ffree } = statfsSync(folder);
    const free = bavail * bsize;
    // File systems that make inodes as they go report none.
    const noInodes = files > 0 && ffree === 0;
    const seen = `${noInodes ? 'No inodes are' : `${formatBytes(free)} is`} free on the disk of ${folder}.`;
    const full = free < FULL || noInodes;
    if (!full && free >= LOW) return fine(subject, seen);
    const status = full ? 'broken' : 'warning';
    const inferred = full
      ? 'The disk is full. What cannot be logged, saved or undone does not run.'
      : 'A model, or the snapshot of a large project, may not fit.';
    if (folder !== home) return finding(subject, status, { seen, inferred, advised: 'Free some space there.' });

    const caches = cacheFolders(home).reduce((sum, cache) => sum + bytesUnder(cache), 0);
    const undo = bytesUnder(join(home, 'undo'));
    const models = formatBytes(bytesUnder(join(home, 'models')));
    return finding(subject, status, {
      seen: `${seen} bugbuster's caches take ${formatBytes(caches)}, its undo store ${formatBytes(undo)}, and models ${models}.`,
      inferred,
      advised: `Free some space, or move bugbuster's folder with BUGBUSTER_HOME. An action needs room for its log rows, so you may first have to delete these by hand: ${cacheFolders(home).join(', ')}`,
      action: caches + undo === 0 ? undefined : { name: caches >= undo ? 'clear-caches' : 'prune-undo' },
    });
  });
}

/** Only names are read. It is broken only where a provider's key is known to be in it. */
export async function checkKeyring(home: string, providers: readonly string[]): Promise<Finding> {
  const needed = providers.filter((name) => keyedProviders(home).get(name));
  try {
    const names = await secretNames();
    const [lost] = needed.filter((name) => !names.includes(name));
    if (lost === undefined) return fine('keyring', `It answers, and has keys for: ${names.join(', ') || 'none'}.`);
    return finding('keyring', 'broken', {
      seen: `It no longer has the key that was stored for ${lost}.`,
      inferred: `${lost} cannot be used.`,
      advised: `Store it again: bugbuster secret set ${lost}`,
    });
  } catch (error) {
    if (!(error instanceof NoKeyring)) throw error;
    const inferred = needed.length > 0 ? `${needed.join(', ')} cannot get a key.` : 'No provider depends on it yet.';
    return finding('keyring', needed.length > 0 ? 'broken' : 'warning', { ...wordsOf(error.message), inferred });
  }
}
