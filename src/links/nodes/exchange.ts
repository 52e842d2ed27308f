import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, type TLSSocket } from 'node:tls';
import { messageOf } from '../../base/errors.ts';
import { keyFingerprint } from './identity.ts';
import { type Answer, NODE_PATH, type NodeDelta, type RequestName } from './messages.ts';
import { NodeError, readAnswer } from './read-answer.ts';
import { allows, type TrustedNode, type TrustLevel, trustStore } from './trust-store.ts';

export interface Exchange {
  body?: object;
  onDelta?(delta: NodeDelta): void;
  signal: AbortSignal;
}

const CONNECT_MS = 10_000;
/** A node that is at work says so several times within this. */
const SILENCE_MS = 60_000;
const RECHECK_MS = 100;

const NEEDS: Record<RequestName, TrustLevel> = {
  hello: 'trusted',
  describe: 'trusted',
  chat: 'trusted',
  question: 'workspace',
  proposals: 'administrative',
};

/** Resolves once the other side has proved that it holds the node's key. Only the TLS handshake has been sent. */
async function handshake(socket: TLSSocket, { name, address, fingerprint }: TrustedNode): Promise<void> {
  await once(socket, 'secureConnect').catch((error: unknown) => {
    throw new NodeError(
      `Cannot reach the node ${name} at ${address} (${messageOf(error)}). Start \`bugbuster serve\` on it. ` +
        `If its address has changed, run: bugbuster nodes trust ${name}`,
      { kind: 'unreachable' },
    );
  });
  const certificate = socket.getPeerX509Certificate();
  const shown = certificate ? keyFingerprint(certificate) : 'none';
  if (shown === fingerprint) return;
  throw new NodeError(
    `The key at ${address} is not that of the node ${name}, so nothing was sent. Either the node has a new key, ` +
      `or another machine has its address.\n  expected ${fingerprint}\n  shown    ${shown}\n` +
      `If \`bugbuster serve\` on the node prints the second, run \`bugbuster nodes forget ${name}\` and trust it anew.`,
  );
}

function refusal({ name }: TrustedNode, status: number | undefined): NodeError {
  const again = `Run \`bugbuster nodes trust ${name}\` with the token that \`bugbuster serve\` prints there.`;
  if (status === 401) return new NodeError(`The node ${name} does not take this token. ${again}`);
  if (status === 403) return new NodeError(`The token for ${name} opens its model, and not its project. ${again}`);
  if (status === 413) return new NodeError(`The request is too large for the node ${name}.`, { kind: 'overflow' });
  return new NodeError(`The node ${name} answered ${status}. Check that it shares its model, and its version.`);
}

/** One request on a connection of its own, past any proxy. Rejects with a `NodeError`, or with the signal's reason. */
export async function exchange<Name extends RequestName>(
  node: TrustedNode,
  what: Name,
  { body = {}, onDelta, signal }: Exchange,
): Promise<Answer<Name>> {
  signal.throwIfAborted();
  const { hostname, port } = new URL(`https://${node.address}`);
  // No authority vouches for a node. Its key is compared instead, before the socket is given to HTTP.
  const socket = connect({
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || 443),
    rejectUnauthorized: false,
    minVersion: 'TLSv1.3',
  });
  const drop = (): void => void socket.destroy(new Error('no answer'));
  signal.addEventListener('abort', drop);
  socket.on('error', () => {}).setTimeout(CONNECT_MS, drop);
  try {
    await handshake(socket, node);
    socket.setNoDelay().setTimeout(SILENCE_MS);
    const headers = { host: node.address, authorization: `Bearer ${node.token}`, 'content-type': 'application/json' };
    const outgoing = request({ createConnection: () => socket, method: 'POST', path: `${NODE_PATH}/${what}`, headers });
    outgoing.on('error', () => {}).end(JSON.stringify(body));
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw refusal(node, response.statusCode);
    return await readAnswer(response.setEncoding('utf8'), node.name, what, onDelta);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof NodeError) throw error;
    throw new NodeError(`The answer from the node ${node.name} broke off (${messageOf(error)}).`, {
      kind: 'transient',
    });
  } finally {
    signal.removeEventListener('abort', drop);
    socket.destroy();
  }
}

/** The node as it is trusted now. Throws where that no longer allows the request. */
export function stillTrusted(home: string, known: TrustedNode, what: RequestName): TrustedNode {
  const node = trustStore(home).get(known.fingerprint);
  if (node && allows(node, NEEDS[what]) && (what !== 'question' || node.project === known.project)) return node;
  const level = NEEDS[what] === 'trusted' ? '' : ` --level ${NEEDS[what]}`;
  throw new NodeError(
    `The node ${known.name} is not trusted with this, or no longer, so nothing more goes to it. ` +
      `To allow it, run: bugbuster nodes trust ${known.name}${level}`,
  );
}

/** As `exchange`, for as long as the node is trusted with the request: it is cut off when that ends. */
export async function exchangeWhileTrusted<Name extends RequestName>(
  home: string,
  known: TrustedNode,
  what: Name,
  options: Exchange,
): Promise<Answer<Name>> {
  const node = stillTrusted(home, known, what);
  const withdrawn = new AbortController();
  const timer = setInterval(() => {
    try {
      stillTrusted(home, known, what);
    } catch (error) {
      withdrawn.abort(error);
    }
  }, RECHECK_MS);
  try {
    const signal = AbortSignal.any([options.signal, withdrawn.signal]);
    const answer = await exchange(node, what, { ...options, signal });
    stillTrusted(home, known, what);
    return answer;
  } finally {
    clearInterval(timer);
  }
}
