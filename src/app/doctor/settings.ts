import { UsageError } from '../../base/errors.ts';
import { type ConfigPlaces, type LoadedConfig, loadConfig, UntrustedProject } from '../../config/load-config.ts';
import { defaultConfig } from '../../config/schema.ts';
import type { Finding } from '../../protocol/findings.ts';
import { finding, fine } from './finding.ts';

function tryLoading(places: ConfigPlaces): LoadedConfig | UsageError {
  try {
    return loadConfig(places);
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}

/** Gives the settings that the other checks may act on: never those of a file that is wrong or not trusted. */
export function checkSettings(places: ConfigPlaces): [Finding, LoadedConfig] {
  const loaded = tryLoading(places);
  if (!(loaded instanceof UsageError)) {
    const files = [...new Set(loaded.origins.values())];
    const seen = files.length > 0 ? `Valid, from ${files.join(' and ')}.` : 'There is no file, so the defaults hold.';
    return [fine('config', seen), loaded];
  }
  // bugbuster's own folder stands in for the project, as one that has no project file.
  const own = tryLoading({ ...places, root: places.home, cwd: places.home });
  const isUsable = !(own instanceof UsageError);
  const untrusted = loaded instanceof UntrustedProject;
  const words = {
    seen: untrusted ? loaded.message.replace(/\n[^\n]*$/, '') : loaded.message,
    inferred: `No task will run here. The other checks use ${isUsable ? 'your own settings alone' : 'the defaults'}.`,
    advised: untrusted ? 'Read the file, then accept it with: bugbuster trust' : 'Correct that setting.',
  };
  return [finding('config', 'broken', words), isUsable ? own : { config: defaultConfig(), origins: new Map() }];
}
