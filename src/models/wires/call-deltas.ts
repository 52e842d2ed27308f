import type { ToolCall } from '../../protocol/messages.ts';
import { ObjectScanner } from '../object-scanner.ts';
import { parseObject } from './json.ts';

export interface CallPart {
  index?: number;
  id?: string;
  name?: string;
  arguments: string;
  /** What the server wants back with the call. */
  extra?: unknown;
}

export interface JoinedCall extends ToolCall {
  index?: number;
  extra?: unknown;
}

/** A call whose parts are arriving. */
class Draft {
  readonly call: JoinedCall;
  readonly #scanner = new ObjectScanner();
  /** Some servers make every part ask whether the arguments are whole, so only what has come since is looked at. */
  #unseen = '';
  #state: 'open' | 'whole' | 'broken' = 'open';

  constructor(call: JoinedCall) {
    this.call = call;
  }

  add({ id = '', name = '', extra, arguments: piece }: CallPart): void {
    this.call.id ||= id;
    this.call.name ||= name;
    this.call.extra ??= extra;
    this.call.arguments += piece;
    this.#unseen += piece;
  }

  isFollowedBy({ id, name, arguments: piece }: CallPart): boolean {
    const { call } = this;
    if (name && call.name && (name !== call.name || (id && call.id && id !== call.id))) return true;
    return Boolean(name || piece.trimStart().startsWith('{')) && this.#isWhole();
  }

  #isWhole(): boolean {
    const unseen = this.#unseen;
    this.#unseen = '';
    if (this.#state !== 'open') {
      if (unseen.trim()) this.#state = 'broken';
    } else if (this.#scanner.scan(unseen) !== undefined) {
      this.#state = parseObject(this.call.arguments) ? 'whole' : 'broken';
    }
    return this.#state === 'whole';
  }
}

/**
 * Joins the parts of streamed calls. Servers leave out ids and indexes, give every call the same one, or repeat the
 * name in each part; so a part is judged by all three, and by whether the arguments before it are whole.
 */
export class CallDeltas {
  readonly #drafts: Draft[] = [];

  get count(): number {
    return this.#drafts.length;
  }

  push(part: CallPart): void {
    const { index, id, name } = part;
    const inPlace = ({ call }: Draft): boolean => index === undefined || call.index === index;
    const named = id ? this.#drafts.findLast((one) => inPlace(one) && one.call.id === id) : undefined;
    let draft = named ?? this.#drafts.findLast(inPlace);
    if (!draft || draft.isFollowedBy(part)) {
      const before = draft?.call;
      draft = new Draft({
        index,
        id: id || (name && name !== before?.name ? '' : (before?.id ?? '')),
        name: name || (before?.name ?? ''),
        arguments: '',
      });
      this.#drafts.push(draft);
    }
    draft.add(part);
  }

  end(): JoinedCall[] {
    const calls: JoinedCall[] = [];
    for (const { call } of this.#drafts) {
      const twin = calls.findLast((one) => one.id === call.id && one.index === call.index && one.name === call.name);
      // Some servers close a call by naming it again or sending all of it again, and some open it with `{}`.
      if (twin && (!call.arguments.trim() || (call.id && call.arguments === twin.arguments))) continue;
      if (twin?.arguments === '{}' && call.id) twin.arguments = call.arguments;
      else if (call.name || call.arguments) calls.push(call);
    }
    return calls;
  }
}
