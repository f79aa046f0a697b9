"""Compiles and verifies one recipe, without the search for the best."""

from dataclasses import replace

from lwcgen.compiler import Compiler
from lwcgen.ir.cipher import Cipher, Format
from lwcgen.job import make_job
from lwcgen.output.source import Source
from lwcgen.recipe import Piece, Recipe
from lwcgen.verify.verification import verify


def compile_source(job, recipe=None, effort=20):
    compiler = Compiler(job)
    recipe = recipe or Recipe(next(iter(compiler.words.kernels)))
    compiled = compiler.compile([Piece(compiler.parts, recipe)], effort)
    return Source(job, compiled, "p")


def verify_source(source, under_simavr=True, edit=lambda assembly: assembly):
    key = bytes(range(source.job.cipher.key.size))
    return verify(
        source.job, source.compiled, "p", lambda k: edit(source.assembly(k)), key, under_simavr
    )


def job_for_model(rounds, words, word_bits, round_keys=1, **options):
    """An encryption-only job for a made-up cipher, whose round keys are rotations of its key."""

    def schedule(b, key, keys):
        for i in range(round_keys):
            b.step("Store a round key")
            keys.append(key[0].rotl(i))

    block, key = Format(words, word_bits, "little"), Format(1, word_bits, "big")
    cipher = Cipher("made-up", "Made up", block, key, schedule, rounds, rounds, "")
    job = make_job("speck", direction="encrypt", **options)
    return replace(job, cipher=cipher, length=block.size)
