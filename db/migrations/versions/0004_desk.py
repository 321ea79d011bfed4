"""Create the desk tables."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "queuestate",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("desk", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("quorum", sa.Integer(), nullable=False),
        sa.Column("accept_model_labels", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_queuestate_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queuestate")),
        sa.UniqueConstraint("study_id", "desk", name=op.f("uq_queuestate_study_id_desk")),
    )
    op.create_table(
        "extratext",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_extratext_item_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_extratext_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_extratext")),
        sa.UniqueConstraint("study_id", "key", name=op.f("uq_extratext_study_id_key")),
    )
    op.create_table(
        "plantedcheck",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("policy_id", sa.Integer(), nullable=False),
        sa.Column("dimension", sa.String(), nullable=False),
        sa.Column("text_hash", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["policy_id"], ["policy.id"], name=op.f("fk_plantedcheck_policy_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_plantedcheck_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_plantedcheck")),
        sa.UniqueConstraint("policy_id", "text_hash", name=op.f("uq_plantedcheck_policy_id_text_hash")),
    )
    op.create_table(
        "task",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("pool", sa.String(), nullable=False),
        sa.Column("policy_id", sa.Integer(), nullable=True),
        sa.Column("item_id", sa.Integer(), nullable=True),
        sa.Column("check_id", sa.Integer(), nullable=True),
        sa.Column("extra_id", sa.Integer(), nullable=True),
        sa.Column("owed", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("shuffle", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["check_id"], ["plantedcheck.id"], name=op.f("fk_task_check_id")),
        sa.ForeignKeyConstraint(["extra_id"], ["extratext.id"], name=op.f("fk_task_extra_id")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_task_item_id")),
        sa.ForeignKeyConstraint(["policy_id"], ["policy.id"], name=op.f("fk_task_policy_id")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_task_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_task")),
        sa.UniqueConstraint("check_id", name=op.f("uq_task_check_id")),
        sa.UniqueConstraint("extra_id", name=op.f("uq_task_extra_id")),
        sa.UniqueConstraint("item_id", name=op.f("uq_task_item_id")),
        sa.UniqueConstraint("policy_id", name=op.f("uq_task_policy_id")),
    )
    op.create_index(
        op.f("ix_task_study_id_pool_rank_shuffle"),
        "task",
        ["study_id", "pool", "rank", "shuffle"],
        unique=False,
        sqlite_where=sa.text("owed > 0"),
        postgresql_where=sa.text("owed > 0"),
    )
    op.create_table(
        "ticket",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("rater_id", sa.Integer(), nullable=False),
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("desk", sa.String(), nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["rater_id"], ["rater.id"], name=op.f("fk_ticket_rater_id")),
        sa.ForeignKeyConstraint(["task_id"], ["task.id"], name=op.f("fk_ticket_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ticket")),
        sa.UniqueConstraint("rater_id", "token", name=op.f("uq_ticket_rater_id_token")),
        sa.UniqueConstraint("task_id", "rater_id", name=op.f("uq_ticket_task_id_rater_id")),
    )
    op.create_index(
        op.f("ix_ticket_rater_id_desk_position"), "ticket", ["rater_id", "desk", "position"], unique=False
    )
    op.create_index(
        op.f("ix_ticket_rater_id_desk_state_revision"),
        "ticket",
        ["rater_id", "desk", "state", "revision"],
        unique=False,
    )
