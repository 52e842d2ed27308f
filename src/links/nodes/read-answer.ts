import { createParser } from 'eventsource-parser';
import { attempt, Failure } from '../../base/errors.ts';
import { type Answer, answers, type NodeDelta, type NodeFault, nodeEvent, type RequestName } from './messages.ts';

const MAX_CHARACTERS = 64 * 1024 * 1024;
const MAX_QUOTED = 500;

export class NodeError extends Failure {
  readonly fault: NodeFault;

  constructor(message: string, fault: NodeFault = { kind: 'fatal' }) {
    super(message);
    this.fault = fault;
  }
}

/** Reads the events of one answer. Where they end early, the error is no `NodeError`, as when the connection fails. */
export async function readAnswer<Name extends RequestName>(
  pieces: AsyncIterable<string>,
  name: string,
  what: Name,
  onDelta?: (delta: NodeDelta) => void,
): Promise<Answer<Name>> {
  const malformed = (): NodeError =>
    new NodeError(`The node ${name} sent an answer that cannot be read. Give both machines the same bugbuster.`);
  const waiting: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => waiting.push(data) });
  let received = 0;
  for await (const piece of pieces) {
    received += piece.length;
    if (received > MAX_CHARACTERS) throw new NodeError(`The node ${name} sent more than 64 MB in one answer.`);
    parser.feed(piece);
    for (const data of waiting.splice(0)) {
      const event = nodeEvent.safeParse(attempt(() => JSON.parse(data))).data;
      if (!event) throw malformed();
      if (event.type === 'failed')
        throw new NodeError(
          `The node ${name} says: ${JSON.stringify(event.message.slice(0, MAX_QUOTED))}`,
          event.fault,
        );
      if (event.type !== 'done') {
        onDelta?.(event);
        continue;
      }
      const answer = answers[what].safeParse(event.answer).data;
      if (!answer) throw malformed();
      return answer as Answer<Name>;
    }
  }
  throw new Error('it ended early');
}
