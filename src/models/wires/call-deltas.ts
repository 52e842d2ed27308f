import type { ToolCall } from '../../protocol/messages.ts';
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

function isWhole(call: ToolCall): boolean {
  return call.arguments.trimEnd().endsWith('}') && parseObject(call.arguments) !== undefined;
}

function beginsAnother(call: JoinedCall, { id, name, arguments: piece }: CallPart): boolean {
  if (name && call.name && (name !== call.name || (id && call.id && id !== call.id))) return true;
  return Boolean(name || piece.trimStart().startsWith('{')) && isWhole(call);
}

/**
 * Joins the parts of streamed calls. Servers leave out ids and indexes, give every call the same one, or repeat the
 * name in each part; so a part is judged by all three, and by whether the arguments before it are whole.
 */
export class CallDeltas {
  readonly #calls: JoinedCall[] = [];

  push(part: CallPart): void {
    const { index, id, name } = part;
    const inPlace = (call: JoinedCall): boolean => index === undefined || call.index === index;
    let call = this.#calls.findLast((one) => inPlace(one) && one.id === id) ?? this.#calls.findLast(inPlace);
    if (!call || beginsAnother(call, part)) {
      const before = call;
      call = {
        index,
        id: id || (name && name !== before?.name ? '' : (before?.id ?? '')),
        name: name || (before?.name ?? ''),
        arguments: '',
      };
      this.#calls.push(call);
    }
    call.id ||= id ?? '';
    call.name ||= name ?? '';
    call.extra ??= part.extra;
    call.arguments += part.arguments;
  }

  end(): JoinedCall[] {
    const calls: JoinedCall[] = [];
    for (const call of this.#calls) {
      const twin = calls.findLast((one) => one.id === call.id && one.index === call.index && one.name === call.name);
      // Some servers close a call by naming it again or sending all of it again, and some open it with `{}`.
      if (twin && (!call.arguments.trim() || (call.id && call.arguments === twin.arguments))) continue;
      if (twin?.arguments === '{}' && call.id) twin.arguments = call.arguments;
      else if (call.name || call.arguments) calls.push(call);
    }
    return calls;
  }
}
