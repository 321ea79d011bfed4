"""Create the cards tables."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "frozencard",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("run_revision", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("card", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name=op.f("fk_frozencard_run_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_frozencard_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_frozencard")),
        sa.UniqueConstraint("run_id", "name", name=op.f("uq_frozencard_run_id_name")),
    )
    op.create_table(
        "labelpriority",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_labelpriority_item_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_labelpriority_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_labelpriority")),
    )
    op.create_index(op.f("ix_labelpriority_item_id"), "labelpriority", ["item_id"], unique=False)
    op.create_index(
        op.f("ix_labelpriority_study_id_revision"), "labelpriority", ["study_id", "revision"], unique=False
    )
