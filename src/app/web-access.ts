import { randomBytes } from 'node:crypto';
import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { AuditLog } from '../audit/audit-log.ts';
import { UsageError } from '../base/errors.ts';
import { resolveVariables, variablesIn } from '../config/variables.ts';
import { ActionGate, type Proposal } from '../gate/action-gate.ts';
import { AuditTrail } from '../gate/audit-trail.ts';
import { interfaceAddresses, isOwnAddress, isThisMachine } from '../sandbox/network/addresses.ts';
import type { Environment } from './environment.ts';
import type { NodeOptions, OwnNode } from './nodes/own-node.ts';
import { type Certificate, certificateFor, fingerprintOf } from './web-certificate.ts';
import { markWebPort } from './web-ports.ts';

export interface WebRequest {
  host: string;
  port: number;
  /** What other machines' agents may use, on the LAN. */
  node?: NodeOptions;
  /** Asked before anything but loopback is bound. */
  confirm(proposal: Proposal): Promise<boolean>;
  /** Binds the address, and gives the port. */
  listen(host: string, port: number, certificate?: Certificate): Promise<number>;
}

/** Who may use a listening web app, and by which names. */
export interface WebAccess {
  /** It holds the token. */
  url: string;
  token: string;
  /** Every origin that the app has. */
  origins: string[];
  /** SHA-256 of the certificate, where there is one. */
  fingerprint?: string;
  /** Logs the first answer to each other machine. Throws where it cannot. */
  admit(address: string): void;
  /** This machine as a node, where it is one. */
  node?: OwnNode;
  /** The server's own way into the audit log. */
  trail: AuditTrail;
  close(): void;
}

const LAN_TOKEN = /^[\w-]{24,512}$/;
const EVERY_ADDRESS = ['0.0.0.0', '::'];

export const reachesLan = (host: string): boolean => EVERY_ADDRESS.includes(host) || !isThisMachine(host);

const inUrl = (host: string): string => (isIPv6(host) ? `[${host}]` : host);

function lanToken({ config, env, origins, project }: Environment, host: string): string {
  const origin = origins.get('server.lan_token');
  if (origin?.startsWith(`${project.root}/`) && variablesIn(config.server.lan_token).length === 0)
    throw new UsageError(
      `server.lan_token is written in ${origin}, which commands can read. Move it to your own config.yaml.`,
    );
  const token = resolveVariables(config.server.lan_token, 'server.lan_token', env);
  if (LAN_TOKEN.test(token)) return token;
  throw new UsageError(
    `server.host is ${host}, which other machines can reach, so server.lan_token must hold at least 24 random ` +
      'letters, digits, dashes or underscores. Make one with: openssl rand -hex 24',
  );
}

/** The first is the one to print. */
function namesOf(host: string): string[] {
  if (!EVERY_ADDRESS.includes(host)) return isThisMachine(host) ? [host, 'localhost', '127.0.0.1'] : [host];
  const own = interfaceAddresses().filter((address) => !isIPv6(address) || (host === '::' && !/^fe80/i.test(address)));
  const machine = [hostname(), `${hostname()}.local`].filter((name) => URL.canParse(`https://${name}`));
  return [...own.filter((address) => !isThisMachine(address)), 'localhost', ...own, ...machine];
}

/** Starts listening, on the record. Loopback gets a new token; any other address takes an approval and TLS. */
export async function openWebAccess(environment: Environment, request: WebRequest): Promise<WebAccess> {
  const { home, env, project, redactor } = environment;
  const { host } = request;
  const lan = reachesLan(host);
  // The prefix gives it a shape that every bugbuster process redacts, and not only this one.
  const token = lan ? lanToken(environment, host) : `bbweb_${randomBytes(24).toString('base64url')}`;
  redactor.add(token);
  const names = namesOf(host);
  const log = new AuditLog(home);
  const trail = new AuditTrail(log, redactor, project.root, null);
  const where = `${inUrl(host)}:${request.port}`;
  let certificate: Certificate | undefined;
  let port = 0;
  let node: OwnNode | undefined;
  let unmark: (() => void) | undefined;
  const listen = async (): Promise<void> => {
    if (lan) certificate = await certificateFor(home, names[0] ?? host);
    port = await request.listen(host, request.port, certificate);
    unmark = markWebPort(home, port);
  };
  const close = (): void => {
    unmark?.();
    log.close();
  };

  try {
    if (lan) {
      const summary = 'Serve the web app to other machines. Whoever has server.lan_token can then run tasks here';
      const steps = [{ description: `Listen on ${where}, over TLS with a self-signed certificate`, handler: listen }];
      const shared = request.node;
      if (shared) {
        const { describeShare, OwnNode } = await import('./nodes/own-node.ts');
        const handler = async (): Promise<void> => {
          node = certificate && new OwnNode(environment, shared, { host, port, lanToken: token, ...certificate }, log);
        };
        steps.push({ description: describeShare(environment, shared.share), handler });
      }
      await new ActionGate(trail, env).run(
        { name: 'serve-lan', level: 2, plan: () => ({ summary, steps }), check: () => undefined },
        { confirm: request.confirm, onProgress() {}, signal: new AbortController().signal },
      );
    } else {
      const detail = `The web app, on ${inUrl(host)}`;
      trail.record({ kind: 'action', name: 'serve', risk_level: 0, approval: 'user', result: 'started', detail });
      await listen();
    }
  } catch (error) {
    close();
    throw error;
  }

  const origins = names.map((name) => new URL(`${lan ? 'https' : 'http'}://${inUrl(name)}:${port}`).origin);
  const admitted = new Set<string>();
  const admit = (address: string): void => {
    if (!lan || admitted.has(address)) return;
    const destination = isOwnAddress(address) ? null : address.replace(/^::ffff:/, '');
    const row = { kind: 'action', name: 'serve-lan', risk_level: 2, approval: 'user', result: 'admitted' } as const;
    trail.record({ ...row, detail: `A client at ${address} gave the token`, destination });
    admitted.add(address);
  };
  const fingerprint = certificate && fingerprintOf(certificate);
  return { url: `${origins[0]}/#token=${token}`, token, origins, fingerprint, admit, node, trail, close };
}
