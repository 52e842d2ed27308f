import { CHATML } from '../../src/models/embedded/host/chat-template.ts';

/** Chat templates with the habits of the Qwen families, each with the given way of writing a call. */
const withCalls = (call) =>
  "{% if tools %}{{ '<|im_start|>system\\n' + (tools | tojson) + '<|im_end|>\\n' }}{% endif %}" +
  "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content }}" +
  "{% for c in m.tool_calls or [] %}{{ '\\n' if m.content or not loop.first else '' }}" +
  `{{ '<tool_call>\\n' }}${call}{{ '\\n</tool_call>' }}{% endfor %}` +
  "{{ '<|im_end|>\\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n\\n' }}{% endif %}";

export const HERMES = withCalls(
  `{{ '{"name": "' + c.function.name + '", "arguments": ' + (c.function.arguments | tojson) + '}' }}`,
);

export const XML = withCalls(
  "{{ '<function=' + c.function.name + '>' }}{% for key, value in c.function.arguments | items %}" +
    "{{ '\\n<parameter=' + key + '>\\n' + (value | string) + '\\n</parameter>' }}{% endfor %}{{ '\\n</function>' }}",
);

/** Names the Hermes syntax where it is given tools, but drops the calls from earlier replies. */
export const NAMES_HERMES = `{% if tools %}{{ "Reply with <tool_call>\\n{\\"name\\": NAME}\\n</tool_call>" }}{% endif %}${CHATML}`;
