/** Where inference runs. */
export type Location = 'device' | 'lan' | 'remote';

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text as the model wrote it. It may be malformed or cut off; the gate validates it. */
  arguments: string;
}

export interface Image {
  mediaType: string;
  base64: string;
}

/** What a provider needs back unchanged with an assistant message, such as signed thinking blocks. */
export interface ProviderState {
  /** The wire format and model that wrote it. Any other ignores it. */
  origin: string;
  items: unknown[];
}

export type Message =
  | { role: 'user'; text: string; images?: Image[] }
  | { role: 'assistant'; text: string; calls: ToolCall[]; state?: ProviderState }
  | { role: 'tool'; callId: string; name: string; text: string };

export interface Usage {
  /** All prompt tokens, the cached ones included. */
  input: number;
  output: number;
  /** Prompt tokens that came from a cache and were not evaluated again. */
  cached?: number;
}

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of type `object`. */
  parameters: Record<string, unknown>;
}
