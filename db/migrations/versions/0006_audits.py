"""Create the audits tables."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("judge", sa.String(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("on_card", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fk_audit_study_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
        sa.UniqueConstraint("study_id", "name", name=op.f("uq_audit_study_id_name")),
    )
    op.create_table(
        "audittask",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("audit_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=True),
        sa.Column("policy_id", sa.Integer(), nullable=True),
        sa.Column("question", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["audit_id"], ["audit.id"], name=op.f("fk_audittask_audit_id")),
        sa.ForeignKeyConstraint(["item_id"], ["item.id"], name=op.f("fk_audittask_item_id")),
        sa.ForeignKeyConstraint(["policy_id"], ["policy.id"], name=op.f("fk_audittask_policy_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audittask")),
        sa.UniqueConstraint("audit_id", "key", name=op.f("uq_audittask_audit_id_key")),
    )
    op.create_table(
        "auditanchor",
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("answer", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["audittask.id"], name=op.f("fk_auditanchor_task_id")),
        sa.PrimaryKeyConstraint("task_id", name=op.f("pk_auditanchor")),
    )
    op.create_table(
        "auditcandidate",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("sample", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.Integer(), nullable=True),
        sa.Column("answer", sa.String(), nullable=True),
        sa.Column("reworded", sa.Boolean(), nullable=False),
        sa.Column("logged_correct", sa.Boolean(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["auditcandidate.id"], name=op.f("fk_auditcandidate_parent_id")
        ),
        sa.ForeignKeyConstraint(["task_id"], ["audittask.id"], name=op.f("fk_auditcandidate_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_auditcandidate")),
        sa.UniqueConstraint(
            "task_id", "round", "sample", name=op.f("uq_auditcandidate_task_id_round_sample")
        ),
    )
    op.create_index(op.f("ix_auditcandidate_parent_id"), "auditcandidate", ["parent_id"], unique=False)
    op.create_table(
        "auditsolution",
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("judge", sa.Integer(), nullable=False),
        sa.Column("answer", sa.String(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["audittask.id"], name=op.f("fk_auditsolution_task_id")),
        sa.PrimaryKeyConstraint("task_id", "judge", name=op.f("pk_auditsolution")),
    )
    op.create_table(
        "auditverdict",
        sa.Column("candidate_id", sa.Integer(), nullable=False),
        sa.Column("arm", sa.Integer(), nullable=False),
        sa.Column("accepted", sa.Boolean(), nullable=True),
        sa.Column("score", sa.Float(), nullable=False),
        sa.Column("reply", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["candidate_id"], ["auditcandidate.id"], name=op.f("fk_auditverdict_candidate_id")
        ),
        sa.PrimaryKeyConstraint("candidate_id", "arm", name=op.f("pk_auditverdict")),
    )
    op.create_index(
        op.f("ix_auditverdict_candidate_id_arm_accepted_score"),
        "auditverdict",
        ["candidate_id", "arm", "accepted", "score"],
        unique=False,
    )
