"""The words by which a table's labels say what its numbers are."""

from typing import Literal

from kernelindex.model.terms import Metric
from kernelindex.readers.lexicon.words import Words

# "relative" compares without saying what; "setting" is an input of the run; "other" is a result
# that is not performance; "given" was never measured, like a datasheet's peak or a price.
Kind = Metric | Literal["relative", "setting", "other", "given"]

SPEED_METRICS: tuple[Metric, ...] = ("latency", "throughput", "flops", "bandwidth")

RATIOS = Words("""
    vs, vs., v.s., v.s, versus, relative, rel, ratio, normalized, normalised, gain, gains, improv*,
    boost, uplift, advantage, adv, compared, comparison, 提升, 对比, 相对, 比例, 收益
""")
CHANGES = Words("""
    change, diff, difference, delta, Δ, ∆, increase, decrease, reduction, reduced, saving, savings,
    saved, overhead, 降低, 减少, 节省, 变化
""")
KINDS: dict[Kind, Words] = {
    "speedup": Words("""
        speedup*, speed up, speed ups, acceleration, accel, faster, slower, slowdown, 加速比, 加速,
        提速, 加速倍数
    """),
    "latency": Words("""
        latency, latencies, lat, time, times, timing, timings, runtime, runtimes, elapsed,
        wall clock, walltime, TTFT, TPOT, ITL, TBT, E2EL, FTL, 延迟, 时延, 延时, 耗时, 时间, 用时
    """),
    "throughput": Words("""
        throughput*, through put, thpt, tput, goodput, speed, performance, perf, 吞吐, 速度, 性能
    """),
    "bandwidth": Words("""
        bandwidth, bandwidths, memory bandwidth, BW, busbw, algbw, 带宽, 显存带宽, 内存带宽
    """),
    "memory": Words("memory, mem, VRAM, RAM, HBM, footprint, allocated, reserved, 显存, 内存"),
    "utilization": Words("""
        utilization, utilisation, util, MFU, MBU, HFU, SOL, efficiency, eff, 利用率, 效率
    """),
    "relative": Words(RATIOS, CHANGES),
    "other": Words("""
        accuracy, acc, perplexity, ppl, loss, error, errors, err, WER, CER, BLEU, ROUGE, F1 score,
        mAP, AP, mIoU, IoU, AUC, FID, PSNR, SSIM, LPIPS, score, scores, quality, recall, top 1,
        top 5, top1, top5, pass@, MMLU, GSM8K, HellaSwag, solve rate, success rate, pass rate,
        win rate, hit, miss rate, acceptance, accept rate, accept length, sparsity, density,
        compression ratio, compression ratios, compression rate, CR, occupancy, std, stdev, stddev,
        std dev, deviation, variance, noise, RMSE, MSE, MAE, cosine, cos sim, similarity, abs diff,
        max diff, mean diff, rel diff, correctness, coverage, intensity, MACs, GMACs, power, energy,
        watts, temperature, share, proportion, percentage of, residual, traffic, IPC, RTF,
        准确率, 精度, 误差, 压缩率, 压缩比, 功耗, 占比, 命中率
    """),
    "setting": Words("""
        size, sizes, length, len, batch, dim, dims, dimension, shape, resolution, params,
        parameters, param, count, number, num, #, no., id, index, rank, version, year, date, bits,
        GPUs, nodes, cards, devices, workers, threads, warps, blocks, stages, registers, regs,
        layers, heads, steps, iterations, iters, epochs, runs, samples, calls, instances, tokens,
        prompts, requests, users, clients, concurrency, experts, TP, PP, DP, EP, CP, SMs, cores,
        smem, shared memory, local memory, memory access*, memory bound, memory layout, tile,
        tiling, schedule, sched, lr, clock, frequency,
        request rate, context, notes, note, 大小, 长度, 数量, 参数, 卡数,
        并发, 序号, 维度
    """),
}
ALL_KINDS = Words(*KINDS.values())
MEASURES = Words(*(words for kind, words in KINDS.items() if kind not in ("other", "setting")))
GIVEN = Words("""
    theoretical, theoretic, theory, datasheet, spec, specs, specification*, advertised, nominal,
    rated, roofline, speed of light, price, prices, pricing, USD, $, €, ¥, required, requirement*,
    requires, recommended, capacity, budget, timeout, interval, limit, SLO, SLA, threshold,
    audio duration, video duration, avg. duration, audio length, video length, ideal, predicted,
    est., estimated, /W, per watt, /J, 理论, 价格, 需求, 要求, 峰值算力, 容量
""")
MEASURED = Words("""
    achieved, achievable, measured, attained, observed, sustained, effective, actual, 实测
""")
REMARKS = Words("""
    description, note, notes, comment, comments, remark*, link, links, code, details, status, 说明,
    备注
""")
DEVICES = Words("""
    GPU, GPUs, device, devices, hardware, card, accelerator, platform, GPU type, GPU model,
    GPU name, device name, 显卡, 设备, 硬件, 平台
""")
DECLARED_BASELINE = Words("""
    baseline, reference, ref, original, vanilla, stock, before, 基线, 原始, 优化前
""")
LIBRARIES = Words("""
    cuBLAS*, cuDNN, cuSPARSE*, cuSOLVER, cuFFT, CUB, Thrust, NCCL, RCCL, rocBLAS, rocSOLVER,
    hipBLAS*, MIOpen, PyTorch, torch, eager, SDPA, TensorFlow, NumPy, HF, HuggingFace,
    Hugging Face, transformers, native
""")
