import type { Extension } from "../../core/extension.ts";
import { type Block, imageCount } from "../../core/messages.ts";

/** Tells the user when an image is held back from a model that the catalogue knows to take none. */
export const imageNotice = (warnOnce: (text: string) => void): Extension => ({
  async beforeStep({ log: { state } }) {
    const model = state.terms?.model;
    if (model?.traits?.images !== false) return undefined;
    const { messages, results, waiting } = state.conversation;
    const blocks = [...messages.flatMap<Block>((message) => message.blocks), ...results.values(), ...waiting];
    if (blocks.some((block) => imageCount(block) > 0)) warnOnce(`${model.id} takes no images, so they are left out.`);
    return undefined;
  },
});
