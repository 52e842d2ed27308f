import { knownModels, parseModelChoice } from '../../../app/known-models.ts';
import type { SlashCommand } from './command.ts';

export const model: SlashCommand = {
  name: 'model',
  argument: '[name]',
  summary: 'change the model or the provider',
  async run(chat, argument) {
    const current = chat.session.gauge();
    const known = knownModels(chat.environment);
    const typed =
      argument ||
      (await chat.view.ask({
        title: `Which model? Now: ${current.model ?? 'the default'} from ${current.provider}`,
        choices: known.map(({ provider, model = '' }, index) => ({
          key: String(index + 1),
          label: `${provider} ${model}`,
        })),
        hint: 'Or type a model, or a provider and a model.',
      }));
    if (typed)
      await chat.switchModel(known[Number(typed) - 1] ?? parseModelChoice(typed, chat.environment, current.provider));
  },
};
