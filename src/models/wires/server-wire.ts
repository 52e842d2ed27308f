import type { ProviderEntry } from '../../config/schema.ts';
import { hasImages, withoutImages } from '../images.ts';
import { CallFinder } from '../recovery/call-finder.ts';
import { type ModelFacts, type ModelRequest, WEAK_BELOW_PARAMETERS, type Wire } from '../wire.ts';
import { Rejection } from './faults.ts';
import type { Format, ServerFacts } from './format.ts';
import { ReplyBuilder } from './reply-builder.ts';

/** How Ollama, llama-server, vLLM and gateways say that a model takes no tools. */
const NO_TOOLS =
  /(?:not|n't|no endpoints found that) support (?:tool|function)|--jinja|enable-auto-tool-choice|(?:tools?|(?:tool|function)[ _](?:use|calling|calls))\W{0,2} (?:is |are )?(?:not |un)supported/i;
const NO_IMAGES =
  /image(?:s| input)? (?:is |are )?not supported|(?:not|that) support (?:image|vision|multimodal)|not a multimodal|image_url is only supported|required for image input/i;
const UNWANTED = /unsupported|not supported|unrecognized|unknown|not permitted|not allowed|deprecated|extra_forbidden/i;
/** Fields that a request can do without. `store`, `truncate` and `shift` are not among them. */
const OPTIONAL_FIELDS = ['stream_options', 'temperature', 'seed', 'stop', 'include'];

function toolsFact({ parameters, takesTools }: ServerFacts): ModelFacts['tools'] {
  if (parameters && parameters < WEAK_BELOW_PARAMETERS) return 'weak';
  return takesTools === undefined ? undefined : takesTools ? 'native' : 'none';
}

/** A format, with all that weak servers and models need around it. */
export function serverWire(format: Format, entry: ProviderEntry): Wire {
  let described: ServerFacts | undefined;
  /** What the settings and the server's rejections say. It outranks the server's description. */
  const known: ServerFacts = entry.tool_calls ? { takesTools: entry.tool_calls === 'native' } : {};
  let inText: ((request: ModelRequest) => ModelRequest) | undefined;
  const refused = new Set<string>();

  /** Answers are read by their documented shape, so one of another shape, or of endless depth, shows as one of these. */
  function explain(error: unknown): never {
    throw error instanceof TypeError || error instanceof RangeError ? format.server.notAnApi(error.message) : error;
  }

  async function learn(signal: AbortSignal, thorough: boolean): Promise<ServerFacts> {
    if (thorough || !format.assumed) described ??= await format.describe(signal).catch(explain);
    return { ...format.assumed, ...described, ...known };
  }

  async function fitted(given: ModelRequest, facts: ServerFacts): Promise<ModelRequest> {
    const request = {
      ...given,
      messages: facts.images === false ? withoutImages(given.messages) : given.messages,
      maxTokens: given.maxTokens
        ? Math.min(given.maxTokens, entry.max_output_tokens ?? Infinity)
        : entry.max_output_tokens,
      temperature: given.temperature ?? entry.temperature,
      prefill: facts.continues ? given.prefill : undefined,
    };
    if (facts.takesTools !== false) return request;
    inText ??= (await import('../recovery/text-protocol.ts')).textProtocol();
    return inText(request);
  }

  /** Each lesson is learned once, so the same request is never sent twice. */
  function adapt({ said, fault }: Rejection, request: ModelRequest): boolean {
    if (fault.kind === 'overflow') return false;
    if (request.tools.length > 0 && entry.tool_calls !== 'native' && NO_TOOLS.test(said)) known.takesTools = false;
    else if (NO_IMAGES.test(said) && request.messages.some(hasImages)) known.images = false;
    else if (fault.kind !== 'fatal') return false;
    else if (!format.adapt?.(said, request)) {
      const named = OPTIONAL_FIELDS.find((field) => !refused.has(field) && new RegExp(`\\b${field}\\b`).test(said));
      if (!named || !UNWANTED.test(said)) return false;
      refused.add(named);
    }
    return true;
  }

  return {
    async describe(signal) {
      const facts = await learn(signal, false);
      const { window, images, location } = facts;
      return { window, tools: toolsFact(facts), images, continues: facts.continues || undefined, location };
    },

    async stream(given, onDelta, signal, onResend) {
      const listener = { onBytes: () => onDelta({ type: 'alive' }), onResend };
      const events = <T>(path: string, body: Buffer) => format.server.events<T>(path, body, listener, signal);
      for (;;) {
        const facts = await learn(signal, Boolean(given.prefill));
        const request = await fitted(given, facts);
        const finder = new CallFinder(given, facts.takesTools === false, onDelta);
        const reply = new ReplyBuilder(format.server, request, finder, onDelta);
        try {
          await format.exchange({ request, facts, refused, reply, events, learn: () => learn(signal, true) });
          return reply.end();
        } catch (error) {
          if (!(error instanceof Rejection) || reply.begun || !adapt(error, request)) return explain(error);
          onResend(error.message);
        }
      }
    },

    // Idle connections do not hold the process open.
    close() {},
  };
}
