import { join } from 'node:path';
import { Document, isNode } from 'yaml';
import { loadEnvironment, type Options, placesOf } from '../../../app/environment.ts';
import { settingsInForce } from '../../../app/settings.ts';
import { revokeTrust, trustFiles, untrustedFiles } from '../../../app/trust.ts';
import { PROJECT_FILE } from '../../../config/load-config.ts';
import { initProjectFile } from '../../../config/starter-file.ts';
import { REDACTION_MARK } from '../../../secrets/redactor.ts';
import { print } from '../output.ts';
import { confirm } from '../plain-prompt.ts';
import { inert } from '../terminal-text.ts';

export function init(flags: Options): number {
  const { root } = placesOf(flags);
  const path = join(root, PROJECT_FILE);
  print(initProjectFile(root) ? `Wrote ${path}.` : `${path} is there already, and was left as it is.`);
  print(' Git ignores it and .bugbuster/.\n');
  return 0;
}

export function show(flags: Options): number {
  const environment = loadEnvironment(flags);
  const { config, redactor } = environment;
  const document = new Document(config);
  for (const { key, value, origin } of settingsInForce(environment)) {
    const node = document.createNode(value, { flow: true });
    if (isNode(node) && origin) node.comment = ` from ${origin}`;
    document.setIn(key, node);
  }
  print(inert(redactor.redact(document.toString({ lineWidth: 0, flowCollectionPadding: false }))));
  return 0;
}

export async function trust(flags: Options & { revoke?: boolean }): Promise<number> {
  if (flags.revoke) {
    revokeTrust(flags);
    print("This project's configuration is no longer trusted.\n");
    return 0;
  }
  if (untrustedFiles(flags).length === 0) {
    print("Nothing in this project's configuration waits for trust.\n");
    return 0;
  }
  return (await offerTrust(flags)) ? 0 : 2;
}

/** Shows what waits for trust, and accepts it on a yes. Without a terminal, being asked to is the yes. */
export async function offerTrust(flags: Options): Promise<boolean> {
  const files = untrustedFiles(flags);
  for (const { path, settings } of files) {
    const shown = settings.map((line) =>
      line.replace(/^(.*\.(?:api_key|lan_token|token|headers\.[\w-]+)): "[^$]*"$/, `$1: ${REDACTION_MARK}`),
    );
    print(inert(`${path} sets:\n${shown.map((line) => `  ${line.replaceAll('\n', ' ')}\n`).join('')}`));
  }
  const accepted = !process.stdin.isTTY || (await confirm('Trust it?'));
  if (accepted) trustFiles(flags, files);
  print(accepted ? 'Trusted, until it changes.\n' : 'Not trusted.\n');
  return accepted;
}
