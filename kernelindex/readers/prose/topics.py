"""What the words around a number say it measures, and which way that moved."""

import re
from typing import Literal

from kernelindex.readers.lexicon.names import (
    AUXILIARIES,
    CONJUNCTIONS,
    PREPOSITIONS,
)
from kernelindex.readers.lexicon.words import Words

Topic = Literal["speed", "time", "memory", "utilization", "other"]
Direction = Literal["up", "down", "better", "worse"]

# These say both that speed is meant and which way it went.
FASTER = Words("""
    faster, as fast, quicker, speedup*, speed up, speed ups, speeds up, sped up, speeding up,
    speeds things up, accelerate, accelerates, accelerated, accelerating, acceleration*,
    outperform*, beat, beats, beating, surpass*, outpac*, win, wins, real time factor, 加速, 提速,
    快
""")
SLOWER = Words("""
    slower, as slow, slowdown*, slow down*, slows down, slowed down, slowing down, slows, slowed,
    slowing, loses to, lose to, loses by, trails, lags, behind, underperform*, 慢
""")
REACHES = Words("""
    achiev*, reach*, attain*, deliver*, sustain*, hit, hits, get, gets, got, getting, match*,
    yield*, obtain*, runs at, ran at, retain*, approaches, approaching, 达到, 实现
""")
_TOPICS: dict[Topic, Words] = {
    "speed": Words(
        FASTER,
        SLOWER,
        """
        speed, speeds, throughput*, goodput, bandwidth, performance, perf, performant, efficiency,
        efficient, tok/s, toks/s, tokens/s, tokens/sec, tokens/second, tok/sec, samples/s, images/s,
        tokens per second, it/s, req/s, TPS, TPGS, QPS, RPS, FPS, TFLOPS, GFLOPS, TFLOP/s, FLOP/s,
        output, interactivity, request rate*, 速度, 吞吐, 性能, 效率, 带宽
    """,
    ),
    "time": Words("""
        latency, latencies, time, runtime, runtimes, TTFT, TPOT, ITL, TBT, JCT, overhead*,
        wall clock, duration, E2EL, delay, time to first token, time per output token, 延迟, 时延,
        延时, 耗时, 时间, 开销
    """),
    "memory": Words("""
        memory, mem, VRAM, RAM, DRAM, HBM, footprint, KV cache, KV caches, KVCache, KV capacity,
        显存, 内存
    """),
    "utilization": Words("""
        utilization, utilisation, MFU, MBU, HFU, SOL, speed of light, roofline, kernel efficiency,
        scaling efficiency, parallel efficiency, hardware efficiency, 利用率, 带宽利用
    """),
    "other": Words("""
        accura*, quality, perplexity, PPL, error, errors, score, scores, recall, WER, BLEU, F1, mAP,
        pass@, sparsity, sparse, density, compress*, cost, costs, cheaper, price*, dollar*,
        expensive, TCO, energy, power, watt*, carbon, area, param*, size, sizes, length, lengths,
        context, capacity, FLOPs reduction, FLOP count, computation, operations, instructions,
        traffic, accesses, transactions, volume, occupancy, registers, hit rate*, miss rate*,
        hit ratio, acceptance, success rate, solve rate, win rate, probability, confidence,
        variance, variation, noise, deviation, tolerance, threshold, resolution, upscal*,
        downsampl*, upsampl*, zoom, unroll*, storage, disk, lines of code, code size, frequency,
        clock speed, concurrency, intensity, coverage, MAPE, MAE, MSE, RMSE, AUC, nominal, ratio,
        ratios, sample efficiency, data efficiency, token efficiency, 准确率, 精度, 成本, 压缩,
        参数, 稀疏, 命中率, 容量, 功耗, 长度, 体积, 计算量, 通信量
    """),
}
# These describe a workload, so a passage that mentions them may still be about speed.
_SIZES = Words("size, sizes, length, lengths, context, param*, concurrency, resolution, sparse")
_TOPIC_WORDS = Words(*_TOPICS.values())
# After another topic these only continue it: "memory overhead", "energy efficiency".
_CONTINUING = Words("""
    efficiency, efficient, performance, overhead*, cost, costs, size, sizes, capacity, compress*,
    footprint, storage, ratio, ratios, 效率, 开销, 成本
""")

_DIRECTIONS: dict[Direction, Words] = {
    "better": Words(
        FASTER,
        """
        improv*, better, gain, gains, gained, boost*, uplift*, enhanc*, efficient, advantage,
        benefit*, ahead, 提升, 提高, 优化, 改善, 优于, 领先, 收益, 增益, ↑
    """,
    ),
    "worse": Words(SLOWER, "worse*, regress*, degrad*, penalty, hurt*, 劣化, 退化"),
    "down": Words("""
        less, lower, lowers, lowered, lowering, fewer, smaller, shorter, shorten*, reduc*, cut,
        cuts, cutting, save, saves, saved, saving, savings, drop, drops, dropped, dropping,
        decreas*, shrink*, shrank, slash*, shav*, trim*, fell, falls, declin*, loss, loses, down,
        frees, 降低, 减少, 下降, 节省, 节约, 缩短, 减小, 缩减, 损失, 少, ↓
    """),
    "up": Words("""
        more, higher, greater, larger, bigger, longer, increas*, rais*, rise, rises, rose, grow,
        grows, grew, growth, jump*, lift*, add, adds, added, adding, extra, expand*, 增加, 增长,
        上升, 增大, 高出
    """),
}
CHANGES = Words(*_DIRECTIONS.values())
_HEDGING_COMPARISON = re.compile(
    r"\b(?:or (?:more|less|better)|(?:more|less) than(?= ?[~≈]?[0-9]|\s*$))"
)

_PHRASE_END = Words(PREPOSITIONS, CONJUNCTIONS, AUXILIARIES)
_PUNCTUATION = re.compile(r"[,;:!?()\[\]—–|=，。；：！？（）、和]|\.(?!\w)| - | / ")
_CLAUSE_BREAK = Words(";, ；, because, while, whereas, but, although, though, however, 而, 但")
_AS_MUCH = Words("as fast, as slow, as many, as much, as large, as long, as high")
# "A gain in long-context workloads" says when, not what.
_OCCASIONS = Words("""
    scenario*, case, cases, setting, settings, workload*, mode, phase, stage, pass, prefill, decode,
    decoding, training, inference, test, tests, benchmark*, experiment*, practice, total, general,
    production, configuration*, regime*
""")
_MAX_PHRASE_WORDS = 8
_MAX_PHRASE_IDEOGRAPHS = 12


def phrase_at(text: str) -> str:
    """The noun phrase that `text` starts with; "a drop in latency" counts as one."""
    text = re.sub(r"^\W{0,4}?(?:times|or more|or better)\b|^\+", "", text)
    pause = _PUNCTUATION.search(text)
    text = " ".join(text[: pause.start() if pause else None].split()[:_MAX_PHRASE_WORDS])
    if text and not text[0].isascii():
        return text[:_MAX_PHRASE_IDEOGRAPHS]
    for word in _PHRASE_END.all(text):
        phrase = text[: word.start()]
        is_hyphenated = phrase.endswith("-") or text[word.end() :].startswith("-")
        is_comparison = not phrase and _AS_MUCH.opening(text)
        is_occasion = _OCCASIONS.occur_in(_PHRASE_END.before(text[word.end() :])[-14:])
        names_what_changed = word[0] in ("in", "of") and CHANGES.closing(phrase) and not is_occasion
        if not (is_hyphenated or is_comparison or (names_what_changed and not topic_of(phrase))):
            return phrase.strip()
    return text


def clause_ending(text: str) -> str:
    return _CLAUSE_BREAK.after(text)


def clause_starting(text: str) -> str:
    return _CLAUSE_BREAK.before(text.partition(": ")[0])


def topic_of(phrase: str) -> Topic | None:
    """The topic of a noun phrase, which its last telling word decides."""
    if FASTER.occur_in(phrase) or SLOWER.occur_in(phrase):
        return "speed"
    return last_topic(phrase)


def last_topic(text: str) -> Topic | None:
    """The topic that a text mentions last."""
    words = list(_TOPIC_WORDS.all(text))
    while len(words) > 1 and _continues(words[-2], words[-1]):
        words.pop()
    return next((topic for topic in _TOPICS if words and words[-1][0] in _TOPICS[topic]), None)


def theme_of(passage: str) -> Topic | None:
    """What a passage is about, where that is one thing. Talk of time is talk of speed."""
    if speaks_of("speed", passage) or speaks_of("time", passage):
        return "speed"
    return last_topic(without_sizes(passage))


def without_sizes(text: str) -> str:
    return _SIZES.removed(text)


def closing_topic(text: str) -> Topic | None:
    """The topic whose word ends the text."""
    return last_topic(text[-80:]) if _TOPIC_WORDS.closing(text) else None


def speaks_of(topic: Topic, text: str) -> bool:
    return _TOPICS[topic].occur_in(text)


def last_direction(text: str) -> Direction | None:
    word = CHANGES.last(_HEDGING_COMPARISON.sub("", text))
    return next((name for name, words in _DIRECTIONS.items() if word and word[0] in words), None)


def _continues(first: re.Match[str], second: re.Match[str]) -> bool:
    gap = first.string[first.end() : second.start()]
    return second[0] in _CONTINUING and len(gap.split()) <= 1 and not _PUNCTUATION.search(gap)
